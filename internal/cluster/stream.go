package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// A stream is the requests that a log makes of JetStream.
type stream struct {
	*Cluster
	name, prefix string
}

const pieceSubject, barrierSubject = "in.piece", "in.barrier"

func (c *Cluster) stream(log string) stream {
	return stream{Cluster: c, name: c.options.Name + "_" + log, prefix: c.options.Name + "." + log + "."}
}

func (s stream) subject(ending string) string { return s.prefix + ending }

// CreateLog implements engine.Cluster.
func (c *Cluster) CreateLog(ctx context.Context, name string) error {
	s := c.stream(name)
	return s.persist(ctx, func(ctx context.Context) error {
		_, err := c.js.Stream(ctx, s.name)
		if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		_, err = c.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: s.name, Subjects: []string{s.subject("in.*")}, Storage: jetstream.FileStorage, Replicas: c.replicas,
			Discard: jetstream.DiscardNew, AllowDirect: true,
			RePublish: &jetstream.RePublish{Source: s.subject("in.>"), Destination: s.subject("out.>")},
		})
		return err
	})
}

// DeleteLog implements engine.Cluster.
func (c *Cluster) DeleteLog(ctx context.Context, name string) error {
	s := c.stream(name)
	return s.persist(ctx, func(ctx context.Context) error {
		if err := c.js.DeleteStream(ctx, s.name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}

var (
	errRefused = errors.New("the stream has another last message")
	errNoNews  = errors.New("a replica is behind")
)

// The server has one code for a sequence that differs, and one for a write to the subject that is still in flight.
const wrongSequence, sequenceInFlight jetstream.ErrorCode = 10071, 10164

// publishPiece is conditional on the last piece rather than the last message, so that barriers do not disturb it.
func (s stream) publishPiece(ctx context.Context, previous uint64, data []byte) (seq uint64, err error) {
	seq, err = s.publish(ctx, pieceSubject, data, jetstream.WithExpectLastSequencePerSubject(previous))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && (refusal.ErrorCode == wrongSequence || refusal.ErrorCode == sequenceInFlight) {
		return 0, errRefused
	}
	return seq, err
}

func (s stream) publishBarrier(ctx context.Context, fence uint64) (m message, err error) {
	m = message{barrier: true, data: binary.LittleEndian.AppendUint64(nil, fence)}
	m.seq, err = s.publish(ctx, barrierSubject, m.data)
	return m, err
}

func (s stream) publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (seq uint64, err error) {
	ack, err := s.js.Publish(ctx, s.subject(subject), data, append(options, jetstream.WithRetryAttempts(0))...)
	if err == nil {
		return ack.Sequence, nil
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		// That is also the answer while there is no leader, so this must not take long.
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		if _, missing := s.js.Stream(ctx, s.name); errors.Is(missing, jetstream.ErrStreamNotFound) {
			return 0, fmt.Errorf("the stream %s is gone", s.name)
		}
	}
	return 0, err
}

// stored reads a message that was republished or fetched.
func stored(msg *nats.Msg) (message, bool) {
	seq, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	return message{seq: seq, barrier: strings.HasSuffix(msg.Header.Get(jetstream.SubjectHeader), barrierSubject), data: msg.Data}, err == nil
}

const fetchMessages, fetchBytes = 4096, 8 << 20

// fetch visits some messages from a sequence number on, with none left out between
// them. It fails if it gets none. Any replica may answer: each holds only what is committed.
func (s stream) fetch(ctx context.Context, from uint64, visit func(message)) error {
	inbox, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails only if the subscription is gone already
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, fetchMessages, fetchBytes)
	if err := s.conn.PublishRequest("$JS.API.DIRECT.GET."+s.name, inbox.Subject, request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, longestAttempt)
	defer cancel()
	for last := uint64(0); ; {
		msg, err := inbox.NextMsgWithContext(ctx)
		if err == nil {
			if m, ok := stored(msg); ok && msg.Header.Get(jetstream.LastSequenceHeader) == strconv.FormatUint(last, 10) {
				visit(m)
				last = m.seq
				continue
			}
			err = errNoNews
		}
		if last > 0 {
			return nil
		}
		return err
	}
}

// purge removes the messages before a sequence number: all of them, or those of one subject.
func (s stream) purge(ctx context.Context, subject string, before uint64) error {
	if before <= 1 {
		return nil // to the server, these stand for everything
	}
	return s.persist(ctx, func(ctx context.Context) error {
		handle, err := s.js.Stream(ctx, s.name)
		if err != nil {
			return err
		}
		return handle.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(before))
	})
}

// unavailable keeps only the words of its cause, which may be a timeout that is not the caller's.
func unavailable(cause error) error {
	return apierr.Errorf(api.ErrUnavailable, "NATS is unavailable (%s)", cause.Error())
}

// sleep reports whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
