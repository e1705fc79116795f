package engine

import (
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
)

// Under retention a block spans at most this fraction of the time retained, so
// that its oldest event does not stay much longer than its newest must.
const spansRetained = 4

// checkRetention refuses a retention that could change an answer or apply a retry twice.
func checkRetention(retain time.Duration, h horizon.Horizon, hasProcess, hasMoves bool) error {
	var why string
	switch {
	case retain == 0:
		return nil
	case retain < 0:
		why = "the time to retain must be positive"
	case hasProcess:
		why = "a book with a process cannot drop events, since that would change its subjects' stages"
	case hasMoves:
		why = "a book with moves cannot drop events, since that would change its balances"
	case !h.IsBounded():
		why = "a book that drops events needs a retry window, since a key goes with its event"
	default:
		return nil
	}
	return apierr.Errorf(api.ErrInvalid, "%s", why)
}

func (b *Book) hasMoves() (bool, error) {
	s, err := b.current()
	if err != nil {
		return false, err
	}
	defer s.Release()
	return slices.ContainsFunc(s.Parts(), func(p *part.Part) bool { return p.HasMoves }), nil
}

// tooWide reports whether one block may not hold both ids' integers.
func tooWide(retain time.Duration, first, last int64) bool {
	return retain > 0 && id.UnixMilli(last)-id.UnixMilli(first) > retain.Milliseconds()/spansRetained
}

// headTooOld reports whether retention wants the head sealed.
func (b *Book) headTooOld() bool {
	if b.state.Retain == 0 || b.head.Len() == 0 {
		return false
	}
	first, _ := b.head.At(0)
	return tooWide(b.state.Retain, first.ID(), id.Floor(b.brand, b.opts.Now()).N)
}

// expired lists the blocks that are past retention by the wall clock, and whose
// keys' time has passed on the monotonic one. The caller holds committing.
func (b *Book) expired(parts []*part.Part) []*part.Part {
	if b.state.Retain == 0 {
		return nil
	}
	floor := id.Floor(b.brand, b.opts.Now().Add(-b.state.Retain)).N
	return slices.DeleteFunc(slices.Clone(parts), func(p *part.Part) bool {
		return p.MaxID >= floor || b.state.Keys.HoldsAny(p.MinPosition, p.MaxPosition)
	})
}

// expire drops the blocks that retention lets go. The caller holds merging.
func (b *Book) expire() error {
	if err := b.checkBucketIfRetaining(); err != nil {
		return err
	}
	if due, err := b.expiryDue(); !due || err != nil {
		return err
	}
	return b.amend(func(a *amendment) error {
		state, lasting := &a.next.State, int64(0)
		a.remove = b.expired(a.before.Blocks.Parts)
		for _, p := range a.remove {
			state.Floor = max(state.Floor, p.MaxID)
			// A damaged block may go uncounted: an atlas misses no key if the count is too high.
			_ = p.Read(func(b *block.Block) {
				for i := range b.Rows {
					if row.Flags(b.Flags.Int(i))&row.Lasting != 0 {
						lasting++
					}
				}
			})
		}
		if state.LastingKeys -= lasting; lasting > 0 {
			b.keyring = b.newKeyring(b.origin.Identity, a.next.Next) // only so can their memory go
			b.keyring.follow(&state.Keys)
		}
		return nil
	})
}

func (b *Book) expiryDue() (bool, error) {
	b.committing.Lock()
	defer b.committing.Unlock()
	if b.state.Retain == 0 {
		return false, nil
	}
	var err error
	if b.state.Keys.Due(b.age()) {
		err = b.record(note{})
	}
	if err == nil && b.headTooOld() {
		err = b.sealNow()
	}
	if err != nil {
		return false, err
	}
	s, err := b.current()
	if err != nil {
		return false, err
	}
	defer s.Release()
	return len(b.expired(s.Blocks.Parts)) > 0, nil
}
