package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wal"
)

// An edition is a manifest as a record of a shared log, which is the only way that
// a cluster's blocks change. Any server may seal, merge or amend: it uploads, and
// then logs the next edition unless another has. All install it as they read it.
type edition struct {
	Number   uint64   `json:"number"`
	Manifest manifest `json:"manifest"`
	// Sealed is how much of the backlog its new blocks stand for.
	Sealed int `json:"sealed,omitempty"`
	// Amends tells that it has all of the book, with changes that no other record gives.
	Amends bool `json:"amends,omitempty"`
	// Replaced lists the blocks that left the manifest lately, and which readers may still want.
	Replaced []replacement `json:"replaced,omitempty"`
}

type replacement struct {
	Folder string `json:"folder"`
	At     int64  `json:"at"` // Unix milliseconds
}

// inGrace returns the replacements whose blocks must still be left in the bucket.
func (m *member) inGrace(replaced []replacement) []replacement {
	return slices.DeleteFunc(slices.Clone(replaced), func(r replacement) bool { return time.Since(time.UnixMilli(r.At)) >= m.Grace })
}

const (
	editionRecord = 'M' // an edition, in an envelope
	firstEdition  = 1
)

func (e *edition) record() ([]byte, error) {
	text, err := sealEnvelope(e)
	return append([]byte{editionRecord}, text...), err
}

func parseEdition(body []byte) (*edition, error) {
	return openEnvelope[edition]("a manifest in the stream", body)
}

// replayEdition installs an edition, unless the book was started from it or a later one.
func (b *Book) replayEdition(body []byte) error {
	e, err := parseEdition(body)
	if err != nil {
		return err
	}
	b.backlog -= 1 + len(body) + recordCost // nothing needs to seal it
	if e.Number <= b.shared.edition {
		return nil
	}
	if b.backlog -= e.Sealed; e.Amends {
		return b.adopt(e, e.Manifest.Next != b.head.End() || e.Manifest.State.LastingKeys != b.state.LastingKeys)
	}
	b.head = headFrom(b.head, e.Manifest.Next)
	b.showEdition(e)
	return nil
}

// headFrom returns a head without the events before a position.
func headFrom(old *head.Head, first uint64) *head.Head {
	if first == old.First {
		return old
	}
	rest := head.New(first)
	for i := int(first - old.First); i < old.Len(); i++ {
		r, _ := old.At(i)
		rest.Begin(eventsRecord, 1, len(r))
		rest.Add(r)
	}
	return rest
}

// adopt makes the book what an edition says, with an empty head.
func (b *Book) adopt(e *edition, newKeys bool) error {
	m, erased := &e.Manifest, len(b.rules.erased)
	b.state, b.head, b.balances = m.State.clone(), head.New(m.Next), nil
	if newKeys {
		b.keyring = b.newKeyring(m.Identity, m.Next)
		b.ageAtZero = time.Duration(m.State.Keys.Age) - b.opts.Elapsed()
	}
	b.keyring.follow(&b.state.Keys)
	if err := b.followDecrees(); err != nil {
		return err
	}
	b.showEdition(e)
	if len(b.rules.erased) > erased {
		b.shared.report("cannot remove erased events from the cache", b.scrubCache())
		if forget := b.shared.forget.Load(); forget != nil {
			b.background.Go(*forget)
		}
	} else if newKeys {
		b.shared.report("cannot tidy the cache", b.shelf.Sweep(m.Blocks))
	}
	return nil
}

// showEdition gives readers an edition's blocks, together with the head that goes with them.
func (b *Book) showEdition(e *edition) {
	h := b.shared
	b.installing.Lock()
	defer b.installing.Unlock()
	opening := h.edition == 0
	b.manifest, h.edition, h.fullSince = &e.Manifest, e.Number, time.Time{}
	h.replaced = e.Replaced
	var added []*part.Part
	b.replaceParts(b.update, func(old []*part.Part) (parts []*part.Part) {
		gone := make(map[string]*part.Part, len(old))
		for _, p := range old {
			gone[p.Name] = p
		}
		for _, info := range e.Manifest.Blocks {
			p := gone[info.Name]
			if delete(gone, info.Name); p == nil || p.Edition != info.Edition {
				p = b.shelf.Part(info)
				added = append(added, p)
			}
			parts = append(parts, p)
		}
		for _, p := range gone {
			p.Retire()
		}
		return parts
	})
	if opening {
		added = nil // a book may have more sidecars than it is worth waiting for
	}
	b.background.Go(func() { b.tidyAfter(e, added, opening) })
}

// replaceParts changes the parts that readers get. The caller holds installing.
func (b *Book) replaceParts(also func(*snapshot.Snapshot), replace func(old []*part.Part) []*part.Part) {
	var old *snapshot.Blocks
	b.show(func(s *snapshot.Snapshot) {
		also(s)
		old, s.Blocks = s.Blocks, b.recycler.newBlocks(replace(s.Blocks.Parts), nil)
	})
	old.Release()
}

// A change is what a server would make the next edition from.
type change struct {
	add, remove []*part.Part
	// A change with a checkpoint holds only while the manifest's is still at from.
	at     *checkpoint
	from   wal.Mark
	sealed int
	amends bool
}

var (
	errOvertaken = apierr.Errorf(api.ErrUnavailable, "another server changed the book first: try again")
	errRenumber  = errors.New("another edition came first")
)

// locked stands in for committing when the caller holds it.
type locked struct{}

func (locked) Lock()   {}
func (locked) Unlock() {}

// offer uploads a change's blocks and logs its edition, or fails with errOvertaken
// if it no longer fits the book. It takes the lock for the second step only.
func (b *Book) offer(c *change, lock sync.Locker) (err error) {
	h := b.shared
	for err = errRenumber; errors.Is(err, errRenumber); {
		lock.Lock()
		number, fits := h.edition+1, b.fits(c)
		lock.Unlock()
		if !fits {
			return errOvertaken
		}
		added := make([]part.Info, len(c.add))
		for i, p := range c.add {
			if p.Edition > 0 {
				if added[i] = p.Info; p.Edition != number {
					return errOvertaken
				}
			} else if added[i], err = b.upload(p, number); errors.Is(err, fs.ErrNotExist) {
				return errOvertaken // the cache has been swept
			} else if err != nil {
				return err
			}
		}
		lock.Lock()
		err = b.logEdition(c, number, added)
		lock.Unlock()
	}
	return err
}

// offerOnce is offer for a change that will not be offered again, and so takes back what is not used.
func (b *Book) offerOnce(c *change, lock sync.Locker) error {
	err := b.offer(c, lock)
	if err != nil {
		b.withdraw(c, lock)
	}
	return err
}

func (b *Book) fits(c *change) bool {
	for _, p := range c.remove {
		if !b.manifest.names(p.Name) {
			return false
		}
	}
	return (c.at == nil || b.manifest.Log == c.from) && (!c.amends || b.mark == c.at.Log)
}

func (m *manifest) names(block string) bool {
	return slices.ContainsFunc(m.Blocks, func(info part.Info) bool { return info.Name == block })
}

func (b *Book) logEdition(c *change, number uint64, added []part.Info) error {
	for err := b.followOrFail(); ; err = b.recoverFrom(err) {
		switch {
		case err != nil:
			return err
		case b.shared.edition+1 != number || !b.fits(c):
			return errRenumber
		}
		e := edition{Number: number, Manifest: *b.manifest, Sealed: c.sealed, Amends: c.amends}
		m := &e.Manifest
		m.checkpoint = *cmp.Or(c.at, &m.checkpoint)
		m.Blocks = append(slices.DeleteFunc(slices.Clone(m.Blocks), func(info part.Info) bool {
			return slices.ContainsFunc(c.remove, func(p *part.Part) bool { return p.Name == info.Name })
		}), added...)
		slices.SortFunc(m.Blocks, func(p, q part.Info) int { return cmp.Compare(p.MinPosition, q.MinPosition) })
		e.Replaced = b.shared.inGrace(b.shared.replaced)
		for _, p := range c.remove {
			e.Replaced = append(e.Replaced, replacement{folder(&p.Info), time.Now().UnixMilli()})
		}
		var record []byte
		if record, err = e.record(); err != nil {
			return err
		}
		if err = b.write([][]byte{record}); err == nil {
			return b.replayEdition(record[1:])
		}
	}
}

// headFull leaves a margin, so that the head is seldom larger than a block when its seal starts.
func (b *Book) headFull() bool {
	return b.head.Len() >= b.opts.BlockRows-b.opts.BlockRows/8 || b.backlog >= b.opts.BlockBytes-b.opts.BlockBytes/8 ||
		b.mark.Seq-b.manifest.Log.Seq >= maxUnsealedRecords || b.headTooOld()
}

// maxUnsealedRecords bounds the messages that a starting server must read.
const maxUnsealedRecords = 200_000

// wrote follows this server's own write of events. Whoever fills the head seals it.
func (b *Book) wrote(wasFull bool) {
	b.holdAge()
	if b.shared != nil && !wasFull && b.headFull() {
		b.sealBehind()
	}
}

func (b *Book) takeOver() {
	switch h := b.shared; {
	case !b.headFull():
	case h.fullSince.IsZero():
		h.fullSince = time.Now()
	case time.Since(h.fullSince) > h.Takeover:
		b.sealBehind()
	}
}

// cut plans to seal the head as it is. Appends go on in it meanwhile. The caller holds committing.
func (b *Book) cut() (head.View, *change) {
	at := &checkpoint{Log: b.mark, Next: b.head.End(), State: b.state.clone()}
	return b.head.View, &change{at: at, from: b.manifest.Log, sealed: b.backlog}
}

// build writes a head as blocks of equal size, so that none is left with a few events.
func (b *Book) build(full *head.View, c *change) error {
	bytes := c.sealed / (b.opts.BlockBytes + b.opts.BlockBytes/4)
	blocks := min(max((full.Len()+b.opts.BlockRows-1)/b.opts.BlockRows, bytes+1), full.Len())
	for i := range blocks {
		source := full.Slice(full.Len()*i/blocks, full.Len()*(i+1)/blocks)
		p, err := b.shelf.Seal(source)
		if errors.Is(err, fs.ErrNotExist) {
			return errOvertaken // the cache has been swept
		} else if err != nil {
			return err
		}
		c.add = append(c.add, p)
	}
	return nil
}

// sealHeld seals the head while the caller holds committing.
func (b *Book) sealHeld() error {
	for b.backlog > 0 {
		full, c := b.cut()
		err := b.build(&full, c)
		if err == nil {
			err = b.offerOnce(c, locked{})
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return nil
}

// sealBehind seals the head in the background, for as long as it is full. The caller holds committing.
func (b *Book) sealBehind() {
	h := b.shared
	if !h.sealing.CompareAndSwap(false, true) {
		return
	}
	full, c := b.cut()
	b.background.Go(func() {
		err := b.build(&full, c)
		if err == nil {
			err = b.insist(c)
		}
		if err != nil {
			b.withdraw(c, &b.committing)
		}
		if !errors.Is(err, errOvertaken) && h.ctx.Err() == nil {
			h.report(fmt.Sprintf("cannot seal a block of %q", b.name), err)
		}
		b.committing.Lock()
		h.sealing.Store(false)
		if h.fullSince = (time.Time{}); err == nil && b.writable() == nil && b.headFull() {
			b.sealBehind()
		}
		b.committing.Unlock()
		if err == nil {
			b.mergeSmall()
		}
	})
}

// insist offers a change until the bucket and the log answer.
func (b *Book) insist(c *change) error {
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, 4*time.Second) {
		err := b.offer(c, &b.committing)
		if !errors.Is(err, api.ErrUnavailable) || errors.Is(err, errOvertaken) || !pause(b.shared.ctx, wait) {
			return err
		}
		b.shared.report(fmt.Sprintf("events of %q are waiting in the stream", b.name), err)
	}
}

// amendShared asks the other servers to wait, and plans again if one wrote anyway.
func (b *Book) amendShared(plan func(a *amendment) error) error {
	if err := b.shared.checkBucket(); err != nil {
		return err // without having held anyone up
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	defer b.shared.log.Hold()()
	var err error
	for range 8 {
		if err = b.refresh(); err == nil {
			err = b.amendHeld(plan)
		}
		if !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}

// sendAhead uploads an amendment's block at once, since there may be more of them than the disk holds.
func (a *amendment) sendAhead(p *part.Part) (err error) {
	if p.Info, err = a.upload(p, a.shared.edition+1); errors.Is(err, fs.ErrNotExist) {
		return errOvertaken // the cache had these files already, and has let them go
	}
	p.Admit()
	return err
}

func (a *amendment) enactShared() error {
	if len(a.origin.rules(a.next.State.Decrees).erased) > len(a.rules.erased) {
		if err := a.log.Cut(); err != nil {
			return err
		}
	}
	return a.offer(&change{add: a.add, remove: a.remove, at: &a.next, from: a.manifest.Log, amends: true}, locked{})
}
