package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/wire"
)

// A Call is one request and its answer. It must not be used after its handler has returned.
type Call struct {
	Request *http.Request
	// Grant is what the caller may do. It is zero on a Public route for one who has no valid token.
	Grant api.Grant

	server  *Server
	route   *route
	limits  *Limits
	w       http.ResponseWriter
	control *http.ResponseController
	owner   bool
	// patient is set for a client that has slow work to do between its reads.
	patient bool
	secret  string

	ctx      context.Context
	cancel   context.CancelCauseFunc
	slot     *semaphore.Weighted
	watchdog watchdog

	in     *body
	draft  string
	stream *Stream
	// status is 0 until the answer has begun.
	status int
}

func newCall(rt *route, w http.ResponseWriter, r *http.Request) *Call {
	c := &Call{
		Request: r, server: rt.server, route: rt, limits: &rt.server.options.Limits,
		w: w, control: http.NewResponseController(w), owner: isOwner(r), secret: secretOf(rt, r),
	}
	c.ctx, c.cancel = context.WithCancelCause(r.Context())
	c.in = &body{call: c, done: c.ctx, ended: r.ContentLength == 0}
	return c
}

// Context ends when the client leaves, its token is revoked, a limit is passed or the server stops.
func (c *Call) Context() context.Context { return c.ctx }

// Book opens the book that the path names.
func (c *Call) Book() (*local.Book, error) { return c.server.Store.Open(c.Request.PathValue("book")) }

// Header returns the answer's headers.
func (c *Call) Header() http.Header { return c.w.Header() }

// Accepts reports whether the client names a media type in its Accept header.
func (c *Call) Accepts(mediaType string) bool {
	return strings.Contains(strings.Join(c.Request.Header.Values("Accept"), ","), mediaType)
}

// interrupt may be called from any goroutine while the call is tracked.
func (c *Call) interrupt(why error) {
	c.cancel(why)
	c.in.interrupt()
}

// errConnection marks a failure to read from the client or write to it.
var errConnection = errors.New("the connection failed")

// Writer returns the call as a plain response, whose writes fail if the client stalls.
func (c *Call) Writer() http.ResponseWriter { return responseWriter{c} }

type responseWriter struct{ *Call }

func (w responseWriter) WriteHeader(status int) {
	if w.status != 0 {
		return
	}
	if w.status = status; w.in.duplex || !w.in.ended {
		// The rest of the body must neither hold up the answer nor pass for the next request.
		w.Header().Set("Connection", "close")
	}
	w.w.WriteHeader(status)
}

func (w responseWriter) Write(p []byte) (n int, err error) {
	w.WriteHeader(w.route.Status)
	w.watchdog.waiting.Store(true)
	defer w.watchdog.waiting.Store(false)
	for n < len(p) && err == nil {
		_ = w.control.SetWriteDeadline(time.Now().Add(w.stall())) // the write reports a dead connection
		var written int
		written, err = w.w.Write(p[n:min(len(p), n+4*flushBytes)])
		n += written
	}
	if err != nil {
		return n, apierr.Errorf(errConnection, "%w", err)
	}
	return n, nil
}

// leaveUnread keeps a body that nobody wants from holding up the answer, or the connection.
func leaveUnread(w http.ResponseWriter) {
	w.Header().Set("Connection", "close")
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
}

// Send answers with a whole body.
func (c *Call) Send(status int, mediaType string, content []byte) error {
	c.Header().Set("Content-Type", mediaType)
	c.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w := c.Writer()
	w.WriteHeader(status)
	_, err := w.Write(content)
	return err
}

// JSON answers with a value, and the route's status.
func (c *Call) JSON(value any) error {
	content, err := wire.AppendJSON(nil, value)
	if err != nil {
		return err
	}
	return c.Send(c.route.Status, wire.JSON, append(content, '\n'))
}

// statusLeft is counted for a client that left before its answer.
const statusLeft = 499

// finish reports an error, and frees what the call holds. It returns whether the connection must be cut.
func (c *Call) finish(err error) (cut bool) {
	c.watchdog.stop()
	if err == nil && c.stream != nil {
		err = c.stream.end()
	}
	if cut = err != nil && c.status != 0; err != nil {
		c.fail(err)
	}
	c.in.release()
	if c.stream != nil {
		buffers.put(c.stream.Buffer)
	}
	if c.slot != nil {
		c.slot.Release(1)
	}
	c.linger()
	c.server.leave(c)
	c.cancel(nil)
	return cut
}

// linger sends the answer to a client that is still sending, and gives it a moment to
// stop. To close on unread bytes would reset the connection, and the answer could be lost.
func (c *Call) linger() {
	if !c.in.ended && c.control.Flush() == nil {
		c.in.setDeadline(time.Now().Add(time.Second), true)
		_, _ = io.Copy(io.Discard, c.Request.Body) // it ends with the body, the connection or the deadline
	}
}

// explain replaces a cancellation with its cause.
func (c *Call) explain(err error) error {
	left := func(err error) bool { return errors.Is(err, context.Canceled) || errors.Is(err, errConnection) }
	if !left(err) {
		return err
	}
	if cause := context.Cause(c.ctx); cause != nil && !left(cause) {
		return cause
	}
	return wire.Status(statusLeft, err.Error())
}

func (c *Call) fail(err error) {
	problem := wire.ProblemOf(c.explain(err))
	if problem.Status == http.StatusInternalServerError {
		// These are faults of the disk and the server, and quote no request.
		c.server.Log.Error("request failed", "route", c.route.name, "error", err)
	}
	switch {
	case c.status != 0:
		if c.stream != nil {
			c.stream.fail(problem)
		}
	case c.route.Fail != nil:
		advise(c.Header(), problem)
		c.route.Fail(c, problem)
	default:
		c.Header().Del("Content-Disposition")
		writeProblem(c.Writer(), problem)
	}
}

func advise(header http.Header, problem *wire.Problem) {
	switch problem.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="daybook"`)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
}

func writeProblem(w http.ResponseWriter, problem *wire.Problem) {
	content, _ := wire.AppendJSON(nil, problem) // it holds nothing that can fail
	advise(w.Header(), problem)
	w.Header().Set("Content-Type", wire.ProblemJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(content)+1))
	w.WriteHeader(problem.Status)
	_, _ = w.Write(append(content, '\n')) // there is nobody left to tell
}

// buffers holds those of bodies and streams.
var buffers bufferPool

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) get() []byte {
	if buffer, ok := p.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return nil
}

func (p *bufferPool) put(buffer []byte) {
	if buffer = buffer[:0]; cap(buffer) > 0 && cap(buffer) <= 4<<20 {
		p.pool.Put(&buffer)
	}
}
