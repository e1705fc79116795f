package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wal"
)

const (
	// maxPiece keeps a message quick to replicate, whatever the server allows.
	maxPiece = 1 << 20
	// headroom is for a piece's header, and those that NATS adds.
	headroom = 1 << 10
	// maxRefusals is how often a stream may refuse its own end before it counts as
	// having lost it. A leader that was just deposed can do so innocently.
	maxRefusals = 20
)

// Append implements wal.Log.
func (l *log) Append(after wal.Mark, records [][]byte) (end wal.Mark, err error) {
	if len(records) == 0 {
		end, err = after, l.confirm(after)
	} else {
		f := newFrame(rand.Uint64(), after, records)
		end, err = f.end, l.send(f)
	}
	if errors.Is(err, wal.ErrBehind) {
		l.turns.lose()
	} else {
		l.turns.finish()
	}
	return end, err
}

// confirm fails unless a mark is the end.
func (l *log) confirm(mark wal.Mark) error {
	if err := l.Sync(time.Now()); err != nil && !errors.Is(err, wal.ErrUnknownMark) {
		return err
	}
	if l.Beyond(mark.Seq) {
		return wal.ErrBehind
	}
	return nil
}

func (l *log) pieceBytes() int {
	return max(min(int(l.conn.MaxPayload()), maxPiece)-headroom, headroom)
}

// send stores a frame's pieces, each only if the one before is still the last.
func (l *log) send(f *frame) error {
	c, start := l.current(), time.Now()
	s := l.state(c)
	if s.end != f.after || s.err != nil {
		return wal.ErrBehind
	}
	size := l.pieceBytes()
	h := header{Version: formatVersion, ID: f.id, Previous: s.fence, After: f.after, End: f.end, Count: uint32((len(f.body) + size - 1) / size)}
	for rest := f.body; len(rest) > 0; h.Index++ {
		n := min(size, len(rest))
		data, err := binary.Append(make([]byte, 0, headerBytes+n), binary.LittleEndian, &h)
		if err != nil {
			return err
		}
		if h.Previous, err = l.sendPiece(c, &h, append(data, rest[:n]...)); err != nil {
			return err
		}
		rest = rest[n:]
		l.turns.renew()
	}
	l.markSynced(start)
	l.mu.Lock()
	defer l.mu.Unlock()
	c.forget(f.end)
	return nil
}

// sendPiece returns the piece's sequence number. To send it again is safe, since
// its condition can hold only once; after a refusal, the stream tells whose piece it took.
func (l *log) sendPiece(c *chain, h *header, data []byte) (seq uint64, err error) {
	// doubtful tells that the piece may have been stored without an answer.
	doubtful := false
	for refusals := 0; refusals < maxRefusals; refusals++ {
		err = l.persist(l.ctx, func(ctx context.Context) (err error) {
			seq, err = l.publishPiece(ctx, h.Previous, data)
			doubtful = doubtful || err != nil && !errors.Is(err, errRefused)
			return err
		})
		if err == nil {
			l.take(c, message{seq: seq, data: data}, false)
			return seq, nil
		}
		if !errors.Is(err, errRefused) {
			return 0, unknownOutcome(err)
		}
		if s := l.state(c); s.fence == h.Previous && s.err == nil {
			if err := l.Sync(time.Now()); err != nil && !errors.Is(err, wal.ErrUnknownMark) {
				return 0, unknownOutcome(err)
			}
		}
		if seq, settled, err := l.settle(c, h, doubtful); settled {
			return seq, err
		}
		time.Sleep(time.Duration(refusals) * 10 * time.Millisecond)
	}
	return 0, l.lost(c, fmt.Sprintf("it does not end with message %d, and has nothing after it", h.Previous))
}

// settle tells what became of a piece that was refused, if the chain shows that.
func (l *log) settle(c *chain, h *header, doubtful bool) (seq uint64, settled bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := c.placeAfter(h.After)
	switch {
	case i >= 0 && c.places[i].id == h.ID:
		return 0, true, nil // it was the frame's last
	case c.partial != nil && c.partial.id == h.ID && c.pieces == h.Index+1:
		return c.fence, true, nil
	case c.fence != h.Previous:
		return 0, true, wal.ErrBehind
	case c.err != nil && doubtful:
		return 0, true, unknownOutcome(apierr.Errorf(api.ErrUnavailable, "this server has fallen behind the stream %s", l.name))
	default:
		return 0, c.err != nil, wal.ErrBehind
	}
}

func unknownOutcome(err error) error {
	if errors.Is(err, api.ErrUnavailable) {
		return fmt.Errorf("%w; the write may or may not be stored: send it again with the same keys", err)
	}
	return err
}
