package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

// A request is one call to the server.
type request struct {
	// path includes the query; see wire.EncodeQuery.
	method, path string
	accept       string
	// body is sent with the media type. A loan or a stream takes its place; a stream is never sent twice.
	body      []byte
	loan      *loan
	stream    io.Reader
	mediaType string
	// room is memory that the answer to a keyed request may be read into.
	room []byte
	// keyed reports whether the request may be sent again although it may have arrived. Nil means no.
	keyed func() bool
}

func get(path string) request { return request{method: http.MethodGet, path: path} }

// bookPath returns the path of a book.
func bookPath(name string) string { return "/v1/books/" + segment(name) }

// segment escapes dots too, which would otherwise lead out of a path.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

// send returns a successful response, whose body the caller must close, or the server's error.
func (s *Store) send(ctx context.Context, r request) (*http.Response, error) {
	start := time.Now()
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		response, wait, err := s.sendOnce(ctx, r)
		if err == nil || ctx.Err() != nil || !r.retries(err) {
			return response, err
		}
		wait += pause/2 + rand.N(pause/2)
		if time.Since(start)+wait > s.retryFor {
			return nil, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

func (r *request) retries(err error) bool {
	if r.method == http.MethodGet {
		return errors.Is(err, ErrOverloaded)
	}
	return IsTemporary(err) && r.keyed != nil && r.keyed()
}

// sendOnce also returns how long the server asks to be left alone.
func (s *Store) sendOnce(ctx context.Context, r request) (*http.Response, time.Duration, error) {
	content := r.stream
	if content == nil {
		content = bytes.NewReader(r.body)
	}
	out, err := http.NewRequestWithContext(ctx, r.method, s.base+r.path, content)
	if err != nil {
		return nil, 0, err
	}
	if r.loan != nil {
		r.loan.attach(out)
	}
	for name, value := range map[string]string{"Accept": r.accept, "Content-Type": r.mediaType, "Authorization": s.authorization} {
		if value != "" {
			out.Header.Set(name, value)
		}
	}
	if err := s.enter(); err != nil {
		return nil, 0, err
	}
	defer s.calls.Done()
	response, err := s.http.Do(out)
	if err != nil {
		return nil, 0, s.broken(ctx, err)
	}
	if response.StatusCode >= 300 {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return nil, time.Duration(seconds) * time.Second, s.problemOf(ctx, response)
	}
	if r.keyed != nil {
		// An answer that is cut short is a reason to try again too.
		whole, err := s.readInto(ctx, r.room, response)
		if err != nil {
			return nil, 0, err
		}
		response.Body = received{http.NoBody, whole}
	}
	return response, 0, nil
}

// received is a body that has been read already.
type received struct {
	io.ReadCloser
	content []byte
}

func (s *Store) readAll(ctx context.Context, response *http.Response) ([]byte, error) {
	return s.readInto(ctx, nil, response)
}

func (s *Store) readInto(ctx context.Context, room []byte, response *http.Response) ([]byte, error) {
	if body, ok := response.Body.(received); ok {
		return body.content, nil
	}
	defer func() { _ = response.Body.Close() }()
	whole := bytes.NewBuffer(slices.Grow(room[:0], int(min(max(response.ContentLength, 0), 16<<20))+bytes.MinRead))
	if _, err := whole.ReadFrom(response.Body); err != nil {
		return nil, s.broken(ctx, err)
	}
	return whole.Bytes(), nil
}

func (s *Store) problemOf(ctx context.Context, response *http.Response) error {
	if response.Header.Get("Content-Type") == wire.ProblemJSON {
		content, err := s.readAll(ctx, response)
		if err != nil {
			return err
		}
		if problem := new(wire.Problem); wire.Unmarshal(content, problem) == nil && problem.Detail != "" {
			return problem
		}
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusRequestHeaderFieldsTooLarge {
		return apierr.Errorf(api.ErrTooLarge, "the query is too long to send: a filter is limited to 64 KiB")
	}
	return wire.Status(response.StatusCode, fmt.Sprintf("%s answered with the status %d, and not as Daybook does: check the URL", s.name, response.StatusCode))
}

// A connectionError leaves it open whether the server acted.
type connectionError struct {
	server string
	cause  error
}

func (e *connectionError) Error() string {
	return fmt.Sprintf("the connection to %s failed: %v", e.server, e.cause)
}

// Is hides what a program could take for the end of its input, or its own output closing.
func (e *connectionError) Is(target error) bool {
	return target != syscall.EPIPE && target != io.EOF && errors.Is(e.cause, target)
}

func (s *Store) broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which holds the query
	}
	return &connectionError{s.name, err}
}

// fetch returns the body of the answer.
func (s *Store) fetch(ctx context.Context, r request) ([]byte, error) {
	response, err := s.send(ctx, r) //nolint:bodyclose // readAll closes it
	if err != nil {
		return nil, err
	}
	return s.readAll(ctx, response)
}

// call returns the answer, which is JSON.
func call[Out any](ctx context.Context, s *Store, r request) (out Out, err error) {
	content, err := s.fetch(ctx, r)
	if err != nil {
		return out, err
	}
	return out, s.garbled(wire.Unmarshal(content, &out))
}

// callWith is call for a request that has a JSON body.
func callWith[Out, In any](ctx context.Context, s *Store, method, path string, in In) (out Out, err error) {
	body, err := wire.EncodeBody(in)
	if err != nil {
		return out, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	return call[Out](ctx, s, request{method: method, path: path, body: body, mediaType: wire.JSON})
}

func (s *Store) garbled(err error) error {
	if err != nil {
		return fmt.Errorf("%s did not answer as Daybook does: %w", s.name, err)
	}
	return nil
}

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// lines yields each line of an answer, without its line break, and valid until
// the next. A wire.Failure, or a stream that is cut short, is yielded as an error.
func (s *Store) lines(ctx context.Context, r request) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		response, err := s.send(ctx, r)
		if err != nil {
			yield(nil, err)
			return
		}
		reader := readers.Get().(*bufio.Reader)
		reader.Reset(response.Body)
		defer func() {
			_ = response.Body.Close()
			reader.Reset(nil)
			readers.Put(reader)
		}()
		var long []byte
		for {
			line, err := reader.ReadSlice('\n')
			if len(long) > 0 || errors.Is(err, bufio.ErrBufferFull) {
				long = append(long, line...)
				line = long
			}
			switch {
			case errors.Is(err, bufio.ErrBufferFull):
				continue
			case errors.Is(err, io.EOF) && len(line) == 0:
				return
			case err != nil:
				yield(nil, s.broken(ctx, err))
				return
			case bytes.HasPrefix(line, []byte(wire.FailurePrefix)):
				failure := wire.Failure{Error: new(wire.Problem)}
				if err = s.garbled(wire.Unmarshal(line, &failure)); err == nil && failure.Error != nil {
					err = failure.Error
				}
				yield(nil, cmp.Or(err, io.ErrUnexpectedEOF))
				return
			case !yield(line[:len(line)-1], nil):
				return
			}
			long = long[:0]
		}
	}
}
