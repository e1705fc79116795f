package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// An amendment changes a book in a way that an append cannot: it erases, drops or
// merges in events. It is planned on a book whose events are all in blocks, and
// takes effect with one new manifest, so a crash leaves all of it or none.
type amendment struct {
	*Book
	before *snapshot.Snapshot
	// The book as it will be.
	next        checkpoint
	add, remove []*part.Part
	// added holds the events that are new, which take the next positions.
	added rowList
}

// amend plans and makes an amendment. Appends wait for it. The caller holds merging.
func (b *Book) amend(plan func(a *amendment) error) error {
	if b.shared != nil {
		return b.amendShared(plan)
	}
	defer b.indexGroups()
	b.committing.Lock()
	defer b.committing.Unlock()
	return b.amendHeld(plan)
}

func (b *Book) amendHeld(plan func(a *amendment) error) (err error) {
	defer b.shelf.Hurry()()
	err = b.awaitSeal()
	if err == nil && b.state.Keys.Due(b.age()) {
		err = b.record(note{}) // or the keys that it adds could be forgotten early
	}
	if err == nil && b.backlog > 0 {
		err = b.sealNow()
	}
	if err == nil && b.backlog > 0 {
		err = errOvertaken // another server wrote while the head was being sealed
	}
	if err != nil {
		return err
	}
	a := &amendment{Book: b, next: checkpoint{Log: b.mark, Next: b.head.End(), State: b.state.clone()}}
	if a.before, err = b.current(); err != nil {
		return err
	}
	defer a.before.Release()
	defer func() {
		if err != nil && b.shared != nil {
			b.withdraw(&change{add: a.add}, locked{})
		}
	}()
	if err := plan(a); err != nil {
		return err
	}
	if a.added.Len() > 0 {
		if err := a.sealRows(&a.added); err != nil {
			return err
		}
	}
	if len(a.add)+len(a.remove) == 0 && len(a.next.State.Decrees) == len(b.state.Decrees) && maps.Equal(a.next.State.Seen, b.state.Seen) {
		return nil
	}
	if len(a.remove) > 0 {
		a.next.State.Rewrites++
	}
	if b.shared != nil {
		return a.enactShared()
	}
	state, rules := b.state, b.rules
	if err := a.enact(); err != nil {
		// Backups and replicas still read the book, and must not be told of what it lacks.
		b.state, b.rules = state, rules
		return b.fail(err)
	}
	b.setTimer()
	return nil
}

func (a *amendment) enact() error {
	b := a.Book
	// Appends are held off, and the book stops if this fails, so its state may run ahead of the manifest.
	b.state, b.head, b.balances = a.next.State.clone(), head.New(a.next.Next), nil
	if err := b.followDecrees(); err != nil {
		return err
	}
	var f row.Fields
	for i := range a.added.Len() {
		r, position := a.added.At(i)
		if r.Split(&f); len(f.Key) > 0 {
			b.keyring.add(row.Hash(f.Key), position, f.Flags)
		}
	}
	return b.install(a.add, a.remove, &a.next, b.update)
}

// decree adds a decree of this store's own.
func (a *amendment) decree(d Decree) {
	a.sign(&d, a.next.State.Decrees)
	a.next.State.LastID = d.ID
	a.next.State.Decrees = withDecrees(a.next.State.Decrees, []Decree{d})
}

// addRow adds an event at the next position.
func (a *amendment) addRow(f *row.Fields) {
	a.added.add(f, a.next.Next)
	a.next.Next++
	var count keyCount
	if len(f.Key) > 0 {
		count.add(f.Flags)
	}
	a.next.State.count(count)
}

func (a *amendment) sealRows(rows *rowList) error {
	p, err := a.shelf.Seal(rows)
	if err != nil {
		return a.fail(err)
	}
	if a.add = append(a.add, p); a.shared != nil {
		return a.sendAhead(p)
	}
	return nil
}

// rewrite replaces a part. Edit may change each event, and returns false to drop it.
// It must change some, since a block is named by its content.
func (a *amendment) rewrite(p *part.Part, edit func(f *row.Fields) bool) error {
	rows := rowList{bytes: make([]byte, 0, p.RowBytes)}
	err := p.Read(func(b *block.Block) {
		rows.addBlock(b, func(f *row.Fields, position uint64) bool {
			keep := edit(f)
			if !keep && len(f.Key) > 0 {
				a.next.State.uncount(f.Flags, position)
			}
			return keep
		})
	})
	if a.remove = append(a.remove, p); err != nil || rows.Len() == 0 {
		return err
	}
	return a.sealRows(&rows)
}

// purge rewrites the parts that hold what the subjects' erasure takes, or one of the ids.
func (a *amendment) purge(subjects map[string]bool, ids []int64) error {
	if len(subjects) > 0 && a.shared == nil {
		// Nothing would come back for these after a crash.
		if err := a.removeLeftovers(); err != nil {
			return err
		}
	}
	slices.Sort(ids)
	var refusal error
	listed := func(n int64) bool {
		_, found := slices.BinarySearch(ids, n)
		return found
	}
	for _, p := range a.before.Blocks.Parts {
		touched, err := holdsAny(p, ids)
		for subject := range subjects {
			if !touched && err == nil {
				err = eachErasable(p, subject, func(*block.Block, int) { touched = true })
			}
		}
		if touched && err == nil {
			err = a.rewrite(p, func(f *row.Fields) bool {
				if subjects[string(f.Subject)] {
					f.Erase()
				}
				if !listed(f.ID) {
					return true
				}
				refusal = cmp.Or(refusal, a.checkDuplicate(f))
				return false
			})
		}
		if err = cmp.Or(err, refusal); err != nil {
			return err
		}
	}
	return nil
}

// holdsAny reports whether a part has any of the ids, which are sorted.
func holdsAny(p *part.Part, ids []int64) (found bool, err error) {
	first, _ := slices.BinarySearch(ids, p.MinID)
	for _, n := range ids[first:] {
		if n > p.MaxID || found || err != nil {
			break
		}
		err = p.Read(func(b *block.Block) { found = b.ID(b.Search(n)) == n })
	}
	return found, err
}

// eachErasable visits a subject's rows that have not been erased.
func eachErasable(p *part.Part, subject string, visit func(b *block.Block, i int)) error {
	code, err := p.SubjectCode([]byte(subject), row.Hash([]byte(subject)))
	if code < 0 {
		return err
	}
	rows, _, err := p.SubjectRows(nil, code, 0)
	if err != nil {
		return err
	}
	return p.Read(func(b *block.Block) {
		for _, i := range rows {
			if row.Flags(b.Flags.Int(i))&row.Erased == 0 {
				visit(b, i)
			}
		}
	})
}
