package server

import (
	"strconv"

	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

// EventStream is the media type of server-sent events.
const EventStream = "text/event-stream"

const flushBytes = 64 << 10

// A Stream is an answer that is sent as it is made. The status goes with the
// first bytes, so an error until then is an ordinary one. A later error cuts the
// connection, after a last line (a wire.Failure) for JSON Lines, or an "error"
// event for server-sent events. What is left is sent when the handler returns.
type Stream struct {
	// Buffer is what has not been sent. Append whole items to it, calling Added after each.
	Buffer []byte

	call      *Call
	mediaType string
}

// Stream makes the answer a stream.
func (c *Call) Stream(mediaType string) *Stream {
	c.stream = &Stream{Buffer: buffers.get(), call: c, mediaType: mediaType}
	return c.stream
}

// Added sends the buffer if it is full. It fails once the call's context has ended.
func (s *Stream) Added() error {
	s.call.watchdog.feed()
	if len(s.Buffer) < flushBytes {
		return nil
	}
	return s.Flush()
}

// Write implements io.Writer.
func (s *Stream) Write(p []byte) (int, error) {
	s.Buffer = append(s.Buffer, p...)
	return len(p), s.Added()
}

// Line adds a value as a line of JSON.
func (s *Stream) Line(value any) error {
	line, err := wire.AppendJSON(s.Buffer, value)
	if err != nil {
		return err
	}
	s.Buffer = append(line, '\n')
	return s.Added()
}

// Flush sends the status and the buffer now. It fails if the client has stalled, or the call's context has ended.
func (s *Stream) Flush() error {
	if err := s.call.ctx.Err(); err != nil {
		return err
	}
	return s.flush()
}

func (s *Stream) flush() error {
	if err := s.write(); err != nil {
		return err
	}
	s.call.watchdog.waiting.Store(true)
	defer s.call.watchdog.waiting.Store(false)
	if err := s.call.control.Flush(); err != nil {
		return apierr.Errorf(errConnection, "%w", err)
	}
	return nil
}

func (s *Stream) write() error {
	if s.call.status == 0 {
		s.call.Header().Set("Content-Type", s.mediaType)
	}
	_, err := s.call.Writer().Write(s.Buffer)
	s.Buffer = s.Buffer[:0]
	return err
}

func (s *Stream) end() error {
	if s.call.status == 0 {
		s.call.Header().Set("Content-Length", strconv.Itoa(len(s.Buffer)))
	}
	return s.write()
}

func (s *Stream) fail(problem *wire.Problem) {
	// A problem holds nothing that can fail to encode.
	switch s.mediaType {
	case wire.JSONLines:
		s.Buffer, _ = wire.AppendJSON(s.Buffer, wire.Failure{Error: problem})
		s.Buffer = append(s.Buffer, '\n')
	case EventStream:
		s.Buffer, _ = wire.AppendJSON(append(s.Buffer, "event: error\ndata: "...), problem)
		s.Buffer = append(s.Buffer, "\n\n"...)
	default:
		return
	}
	_ = s.flush() // the connection is cut in any case
}
