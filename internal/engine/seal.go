package engine

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// startSeal begins a new head, and seals the old one in the background. One seal
// runs at a time, which holds writers back if they outrun it. The caller holds committing.
func (b *Book) startSeal() error {
	if b.shared != nil {
		return b.sealHeld()
	}
	if err := b.awaitSeal(); err != nil {
		return err
	}
	if err := b.log.Cut(); err != nil {
		return b.fail(err)
	}
	full, draft := b.head.View, b.head.Draft
	if draft != nil {
		draft.Last()
	}
	at := checkpoint{Log: b.mark, Next: full.End(), State: b.state.clone()}
	b.head, b.backlog = head.New(at.Next), 0
	b.show(func(s *snapshot.Snapshot) { s.Heads = append(s.Heads, b.head.View) })

	done := make(chan struct{})
	b.sealing = done
	b.behind(func() {
		err := b.seal(&full, draft, at)
		if err != nil {
			_ = b.fail(err) // the next write reports it; the events are safe in the log
		}
		close(done)
		if err == nil {
			b.mergeSmall()
		}
	})
	return b.writable()
}

// behind runs work in the background, which closing waits for. The caller holds committing.
func (b *Book) behind(work func()) {
	if b.opts.Inline {
		work()
	} else {
		b.background.Go(work)
	}
}

// draftAhead has a head that is on its way to a full block made into columns as it
// grows, while its rows are in the caches. Its seal then has little left to do.
func (b *Book) draftAhead() {
	h, full := b.head, b.opts.BlockRows
	start := full / 8
	if b.shelf.Hurried() {
		start = full / 64
	}
	if b.shared != nil || h.Len() <= start || h.Len() > full {
		return
	}
	if h.Draft == nil {
		h.Draft = b.shelf.Draft()
	}
	if h.Draft != nil && h.Len()-h.Draft.Len() > full/128 {
		h.Draft.Extend(h.Slice(0, h.Len()), b.behind)
	}
}

func (b *Book) awaitSeal() error {
	if b.sealing != nil {
		<-b.sealing
	}
	return b.writable()
}

func (b *Book) sealNow() error {
	defer b.shelf.Hurry()()
	if err := b.startSeal(); err != nil {
		return err
	}
	return b.awaitSeal()
}

// seal writes a head as blocks, names them in the manifest, and only then drops its log.
func (b *Book) seal(full *head.View, draft *part.Draft, at checkpoint) error {
	var sealed []*part.Part
	// After a crash in a seal, the head holds two blocks' worth.
	for from := 0; from < full.Len(); from += b.opts.BlockRows {
		seal := b.shelf.Seal
		if from == 0 && draft != nil {
			seal = draft.Seal
		}
		p, err := seal(full.Slice(from, min(from+b.opts.BlockRows, full.Len())))
		if err != nil {
			return err
		}
		sealed = append(sealed, p)
	}
	if err := b.install(sealed, nil, &at, nil); err != nil {
		return err
	}
	return b.log.Trim(at.Log)
}

// install changes the book's blocks in one step: first in the manifest, then for
// readers. With a checkpoint, either amend changes the rest of the view too, or
// the new blocks stand for the oldest head.
func (b *Book) install(add, remove []*part.Part, at *checkpoint, amend func(*snapshot.Snapshot)) error {
	if b.shared != nil { // only a merge comes here
		return b.offerOnce(&change{add: add, remove: remove}, &b.committing)
	}
	b.installing.Lock()
	defer b.installing.Unlock()
	current, err := b.current()
	if err != nil {
		return err
	}
	defer current.Release()
	parts := slices.DeleteFunc(slices.Concat(current.Blocks.Parts, add), func(p *part.Part) bool { return slices.Contains(remove, p) })
	slices.SortFunc(parts, func(p, q *part.Part) int { return cmp.Compare(p.MinPosition, q.MinPosition) })

	m := *b.manifest
	if at != nil {
		m.checkpoint = *at
	}
	m.Blocks = make([]part.Info, len(parts))
	for i, p := range parts {
		m.Blocks[i] = p.Info
	}
	if err := m.write(b.opts.FS, b.dir); err != nil {
		return err
	}
	b.manifest = &m

	for _, p := range remove {
		p.Retire()
	}
	b.show(func(s *snapshot.Snapshot) {
		var sealed *head.View
		if amend != nil {
			amend(s)
		} else if at != nil {
			sealed, s.Heads = &s.Heads[0], s.Heads[1:]
		}
		s.Blocks = b.recycler.newBlocks(parts, sealed)
	})
	current.Release() // the old view's own hold
	return nil
}

// Hurry is for a writer who cares for throughput alone, and lasts until done is called.
func (b *Book) Hurry() (done func()) {
	b.bulk.Store(true)
	return b.shelf.Hurry()
}
