package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

// slowestRate is the bytes a second that a body in memory must keep up, after its first stall.
const slowestRate = 16 << 10

// A body is a request's body as it arrives.
type body struct {
	call *Call
	done context.Context
	// due is when the next bytes must have come. If it is zero, the client may pause as a pipe does.
	due time.Time
	// duplex is set if the answer may begin before the body has ended.
	duplex bool

	mu    sync.Mutex // orders deadlines against an interruption
	ended bool

	buffer  []byte
	charged int64
}

func (b *body) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	deadline := time.Now().Add(patient * b.call.limits.Stall)
	if !b.due.IsZero() {
		if deadline = time.Now().Add(b.call.limits.Stall); b.due.Before(deadline) {
			deadline = b.due
		}
	}
	if b.call.owner {
		deadline = time.Time{}
	}
	if b.setDeadline(deadline, false); b.done.Err() != nil {
		return 0, context.Cause(b.done)
	}
	n, err := b.call.Request.Body.Read(p)
	if !b.due.IsZero() {
		b.due = b.due.Add(time.Duration(n) * time.Second / slowestRate)
	}
	switch {
	case errors.Is(err, io.EOF):
		b.setDeadline(time.Time{}, true)
	case err == nil:
	case errors.Is(err, os.ErrDeadlineExceeded) && !time.Now().Before(deadline) && !deadline.IsZero():
		err = wire.Status(http.StatusRequestTimeout, "the body came too slowly")
	default:
		// This hides io.ErrUnexpectedEOF, which a reader could take for the end of a short file.
		err = apierr.Errorf(errConnection, "the body was cut short: %v", err)
	}
	return n, err
}

func (b *body) setDeadline(deadline time.Time, ended bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = ended
	_ = b.call.control.SetReadDeadline(deadline) // the read reports a dead connection
}

// interrupt wakes a read that waits for the client.
func (b *body) interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.ended {
		_ = b.call.control.SetReadDeadline(time.Now())
	}
}

// chargeUpTo raises the call's share of the memory for bodies.
func (b *body) chargeUpTo(bytes int64) error {
	if bytes > b.charged {
		if !b.call.server.gates.bodies.TryAcquire(bytes - b.charged) {
			return overloaded("bodies in memory")
		}
		b.charged = bytes
	}
	return nil
}

func (b *body) release() {
	buffers.put(b.buffer)
	if b.charged > 0 {
		b.call.server.gates.bodies.Release(b.charged)
	}
}

func bodyTooLarge(limit int64) error {
	return apierr.Errorf(api.ErrTooLarge, "the body is past the limit of %s: split it", humanize.IBytes(uint64(limit)))
}

// A capped reader fails past a limit.
type capped struct {
	io.Reader
	read, limit int64
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.read += int64(n); c.read > c.limit {
		return 0, bodyTooLarge(c.limit)
	}
	return n, err
}

// gunzipped tells a damaged body from a failed connection.
type gunzipped struct{ *gzip.Reader }

func (g gunzipped) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, gzipError(err)
}

func gzipError(err error) error {
	if err == nil || errors.Is(err, errConnection) || errors.Is(err, context.Canceled) || wire.ProblemOf(err).Status != http.StatusInternalServerError {
		return err
	}
	return apierr.Errorf(api.ErrInvalid, "the body is not whole gzip data: %v", err)
}

// Reader returns the body, unpacked, for a handler that streams it. It fails past limit bytes.
func (c *Call) Reader(limit int64) (io.Reader, error) {
	if c.Request.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	packed := &capped{Reader: c.in, limit: limit}
	switch strings.ToLower(c.Request.Header.Get("Content-Encoding")) {
	case "", "identity":
		return packed, nil
	case "gzip":
		unpacked, err := gzip.NewReader(packed)
		if err != nil {
			return nil, gzipError(err)
		}
		return &capped{Reader: gunzipped{unpacked}, limit: limit}, nil
	}
	c.Header().Set("Accept-Encoding", "gzip")
	return nil, wire.Status(http.StatusUnsupportedMediaType, "the only Content-Encoding is gzip")
}

// Body reads the whole body, unpacked. Its memory is used again once the handler returns.
func (c *Call) Body() ([]byte, error) { return c.bodyUpTo(c.limits.Body) }

func (c *Call) bodyUpTo(limit int64) ([]byte, error) { return c.readBody(min(limit, c.limits.Body)) }

func (c *Call) readBody(limit int64) ([]byte, error) {
	b := c.in
	if b.ended {
		return b.buffer, nil
	}
	b.due = time.Now().Add(c.limits.Stall)
	reader, err := c.Reader(limit)
	if err != nil {
		return nil, err
	}
	// Memory is charged as bytes arrive, so that a promised length alone takes none.
	for b.buffer = buffers.get(); err == nil; {
		if int64(len(b.buffer)) == b.charged {
			more := min(max(b.charged, 4<<10), limit+1-b.charged)
			if err := b.chargeUpTo(b.charged + more); err != nil {
				return nil, err
			}
			b.buffer = slices.Grow(b.buffer, int(more))
		}
		var n int
		n, err = reader.Read(b.buffer[len(b.buffer):b.charged])
		b.buffer = b.buffer[:len(b.buffer)+n]
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return b.buffer, context.Cause(c.ctx)
}

// maxDocument bounds the bodies that are not events. It has room for any process, escaped as JSON.
const maxDocument = 8 << 20

// Decode reads a JSON body into a struct. An unknown or repeated field is refused.
func (c *Call) Decode(into any) error {
	content, err := c.bodyUpTo(maxDocument)
	if err != nil {
		return err
	}
	return wire.DecodeBody(content, into)
}
