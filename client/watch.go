package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

// maxSilence is three of the beats that a server sends on an idle stream.
const maxSilence = 45 * time.Second

// Watch implements [api.Book]. Once it has begun, it resumes by itself after a
// lost connection or a restart of the server, for as long as ctx lasts.
func (b *Book) Watch(ctx context.Context, q api.WatchQuery) iter.Seq2[api.Update, error] {
	return func(yield func(api.Update, error) bool) {
		q, resumes := q, false
		var pause time.Duration
		for {
			err := b.watchOnce(ctx, q, func(u api.Update) bool {
				q.After, resumes, pause = u.Cursor, !q.Once && b.store.retryFor > 0, 0
				return yield(u, nil)
			})
			if err == nil {
				return
			}
			if resumes && IsTemporary(err) {
				pause = min(max(2*pause, 50*time.Millisecond), time.Second)
				select {
				case <-time.After(pause/2 + rand.N(pause/2)):
					continue
				case <-ctx.Done():
					err = ctx.Err()
				}
			}
			yield(api.Update{}, err)
			return
		}
	}
}

// watchOnce reads one connection's server-sent events. It returns nil if no more are wanted.
func (b *Book) watchOnce(outer context.Context, q api.WatchQuery, yield func(api.Update) bool) error {
	s := b.store
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	var silentSince atomic.Pointer[time.Time] // nil while the subscriber is at work
	go s.guardStream(ctx, cancel, &silentSince)

	r := get(b.path + "/watch" + wire.EncodeQuery(wire.WatchParams(q)))
	r.accept = "text/event-stream"
	var m message
	for line, err := range s.lines(ctx, r) {
		if err != nil {
			if cause := context.Cause(ctx); cause != nil && outer.Err() == nil {
				return cause
			}
			return err
		}
		if len(line) > 0 {
			m.add(line)
			continue
		}
		update, err := m.update(s, q.Stages)
		if silentSince.Store(nil); err != nil || (update.Cursor != "" && !yield(update)) {
			return err
		}
		m = message{data: m.data[:0]}
		silentSince.Store(new(time.Now()))
	}
	if q.Once {
		return nil
	}
	return s.broken(outer, io.ErrUnexpectedEOF)
}

// guardStream ends a stream when the store is closed, or the connection has died without a word.
func (s *Store) guardStream(ctx context.Context, cancel context.CancelCauseFunc, silentSince *atomic.Pointer[time.Time]) {
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		if err := s.enter(); err != nil {
			cancel(err)
			return
		}
		s.calls.Done()
		if since := silentSince.Load(); since != nil && time.Since(*since) > maxSilence {
			cancel(s.broken(ctx, os.ErrDeadlineExceeded))
		}
	}
}

// A message is one server-sent event.
type message struct {
	id, event string
	data      []byte
}

func (m *message) add(line []byte) {
	switch field, text, _ := bytes.Cut(line, []byte(": ")); string(field) {
	case "id":
		m.id = string(text)
	case "event":
		m.event = string(text)
	case "data":
		m.data = append(m.data, text...)
	}
}

func (m *message) update(s *Store, stages bool) (u api.Update, err error) {
	switch u.Cursor = m.id; {
	case m.event == "error":
		problem := wire.Status(http.StatusBadGateway, "the stream has ended")
		if err = wire.Unmarshal(m.data, problem); err == nil {
			return u, problem
		}
	case len(m.data) == 0:
	case stages:
		err = wire.Unmarshal(m.data, &u.Change)
	default:
		err = wire.Unmarshal(m.data, &u.Event)
	}
	return u, s.garbled(err)
}

// IsTemporary reports whether an error came from a failed connection, or from a
// server that is overloaded or stopping. A write that met one may have been stored.
func IsTemporary(err error) bool {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		switch problem.Status {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
	}
	return errors.As(err, new(*connectionError))
}
