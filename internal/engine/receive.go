package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A Receipt says what a parcel changed.
type Receipt struct {
	// Holding is what the book has now.
	Holding
	Events  int `json:"events"`
	Decrees int `json:"new_decrees"`
	// Duplicates counts the events that were found to repeat another under its key.
	Duplicates int `json:"duplicates"`
	// Clashes are keys that now name events of different content.
	Clashes []api.Clash `json:"clashes,omitempty"`
	// Subjects are those that got events, if the book's process has require guards.
	Subjects []string `json:"subjects,omitempty"`
	// Erasures counts the subjects that the parcel erased.
	Erasures int `json:"erasures"`
}

// Receive merges in a replica's parcel: all of it or, if anything in it is malformed, none.
func (b *Book) Receive(parcel *Parcel) (Receipt, error) {
	b.merging.Lock()
	var r receiver
	err := b.amend(func(a *amendment) error {
		r = receiver{parcel: parcel, subjects: map[string]bool{}}
		return r.plan(a)
	})
	if err == nil && len(r.erasing) > 0 {
		err = b.scrub()
	}
	b.merging.Unlock()
	if err != nil {
		return Receipt{}, err
	}
	b.mergeSmall()
	return r.receipt, nil
}

type receiver struct {
	*amendment
	parcel  *Parcel
	receipt Receipt
	// The book's rules with the parcel's decrees, and the erasures that are new.
	merged  rules
	erasing map[string]bool
	// had is the book's vector before, and seen as the parcel's events advance it.
	had, seen Vector
	incoming  row.Batch
	pairs     [][2]int64 // duplicates found now
	subjects  map[string]bool
}

func (r *receiver) plan(a *amendment) (err error) {
	r.amendment, r.had, r.seen = a, a.state.seen(a.node), a.state.seen(a.node)
	if err := r.takeDecrees(); err != nil {
		return err
	}
	if pages.Guard(func() { err = r.takeRows() }) != nil {
		return apierr.Errorf(api.ErrInvalid, "the other store sent a malformed event")
	}
	if err != nil {
		return err
	}
	if err := r.checkMoves(); err != nil {
		return err
	}
	var f row.Fields
	for i := range r.incoming.Items {
		r.incoming.Row(i).Split(&f)
		if err := r.findRepeats(&f); err != nil {
			return err
		}
	}
	state := &a.next.State
	if r.receipt.Duplicates = len(r.pairs); len(r.pairs) > 0 {
		a.decree(Decree{Duplicates: packPairs(r.pairs)})
		r.merged = a.origin.rules(state.Decrees)
	}
	if names := r.merged.namesakes(r.brand, r.merged.erased); len(names) > 0 {
		a.decreeErasures(names)
		maps.Copy(r.erasing, names)
		r.merged, r.receipt.Erasures = a.origin.rules(state.Decrees), len(r.erasing)
	}
	if len(r.incoming.Items) > 0 {
		state.Gaps = max(state.Gaps, r.parcel.Floor)
	}
	state.Seen = maps.Clone(r.seen)
	delete(state.Seen, a.node)
	if err := r.store(); err != nil {
		return err
	}
	r.receipt.Holding, r.receipt.Subjects = state.holding(a.node), slices.Sorted(maps.Keys(r.subjects))
	return a.purge(r.erasing, r.displaced())
}

func (r *receiver) takeDecrees() error {
	state, has := &r.next.State, r.state.holding(r.node)
	var fresh []Decree
	for _, d := range r.parcel.Decrees {
		if _, known := has.Decrees[d.ID]; known {
			continue
		}
		if err := cmp.Or(d.check(), r.checkNode(d.ID), checkRetention(state.Retain, state.Keys.Horizon, d.Process != "", false)); err != nil {
			return err
		}
		has.Decrees[d.ID] = 0
		fresh = append(fresh, d)
	}
	r.receipt.Decrees = len(fresh)
	state.Decrees = withDecrees(state.Decrees, fresh)
	r.merged, r.erasing = r.origin.rules(state.Decrees), r.origin.rules(fresh).erased
	r.receipt.Erasures = len(r.erasing)
	if r.merged.promotion == r.rules.promotion {
		return nil
	}
	// This store may have taken moves since the two were compared.
	last, err := lastMoves(r.before)
	for _, n := range last {
		if err == nil && !r.merged.home.Allows(n) {
			err = apierr.Errorf(api.ErrInvalid, "the event %s has moves that the book's new home, %s, lacks", id.ID{Brand: r.brand, N: n}, &r.merged.home)
		}
	}
	return err
}

// checkNode is for a record that this store does not have.
func (r *receiver) checkNode(n int64) error {
	if digest.NodeOf(n) == r.node {
		return apierr.Errorf(api.ErrInvalid, "another store has minted %s with this one's node number, %d", id.ID{Brand: r.brand, N: n}, r.node)
	}
	return nil
}

// takeRows checks the events that are new, and assumes nothing of what the sender checked.
func (r *receiver) takeRows() error {
	var f row.Fields
	for rows := r.parcel.Rows; len(rows) > 0; {
		var given row.Row
		given, rows = doc.Sized(rows)
		given.Split(&f)
		node := digest.NodeOf(f.ID)
		if f.ID > 0 && r.had.Has(f.ID) {
			continue
		}
		var problem string
		switch {
		case r.parcel.After[node] > r.had[node] || r.seen.Has(f.ID):
			problem = "it is out of order"
		case len(r.incoming.Items) == block.MaxRows:
			problem = "the parcel is too large"
		case f.Flags&row.Erased != 0 && !r.merged.erased[string(f.Subject)]:
			problem = "it is erased, but its subject is not"
		case len(f.Moves) > 0 && (r.isHome(&r.merged.home) || !r.merged.home.Allows(f.ID)):
			problem = fmt.Sprintf("it has moves that the book's home, %s, did not accept", &r.merged.home)
		default:
			problem = r.incoming.AddStored(&f, r.brand)
		}
		if problem != "" {
			return apierr.Errorf(api.ErrInvalid, "the event %s is refused: %s", id.ID{Brand: r.brand, N: max(f.ID, 0)}, problem)
		}
		if err := cmp.Or(r.checkNode(f.ID), checkRetention(r.state.Retain, r.state.Keys.Horizon, false, len(f.Moves) > 0)); err != nil {
			return err
		}
		r.seen[node] = f.ID
	}
	return nil
}

// checkMoves judges the new moves again. Parcels keep the order of arrival, so it is the one that the home saw.
func (r *receiver) checkMoves() error {
	var f row.Fields
	events := make([]row.Moves, len(r.incoming.Items))
	for i := range events {
		r.incoming.Row(i).Split(&f)
		events[i] = f.Moves
	}
	i, line, err := ledger.FirstOverdraft(events, func(sheet *ledger.Sheet) error { return r.before.AddMoves(sheet, "") })
	if line == nil {
		return err
	}
	return apierr.Errorf(api.ErrInvalid, "the event %s is refused: it would leave the account %q with %s of %q; run daybook verify on the store that sent it",
		id.ID{Brand: r.brand, N: r.incoming.Row(i).ID()}, line.Account, line.Total, line.Asset)
}

// findRepeats compares an event with those that other nodes wrote under its key,
// whether or not the horizon still holds it. Moves are never repeats: only the
// home takes them, and it has decided.
func (r *receiver) findRepeats(f *row.Fields) error {
	if len(f.Key) == 0 || len(f.Moves) > 0 || r.merged.originals()[f.ID] != 0 {
		return nil
	}
	var reader block.Reader
	var stored row.Fields
	for _, p := range r.before.Blocks.Parts {
		rows, err := p.KeyRows(nil, f.Key, row.Hash(f.Key))
		for _, i := range rows {
			err = cmp.Or(err, p.Read(func(b *block.Block) {
				if reader.Fields(b, i, &stored); digest.NodeOf(stored.ID) != digest.NodeOf(f.ID) {
					r.compare(&stored, f)
				}
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) compare(stored, given *row.Fields) {
	if originals := r.merged.originals(); snapshot.Follow(originals, stored.ID) == snapshot.Follow(originals, given.ID) {
		return // the sender has found this pair
	}
	if r.merged.erased[string(stored.Subject)] {
		stored.Erase()
	}
	low, high := min(stored.ID, given.ID), max(stored.ID, given.ID)
	if difference := row.Difference(stored, given); difference != "" {
		ids := [2]id.ID{{Brand: r.brand, N: low}, {Brand: r.brand, N: high}}
		r.receipt.Clashes = append(r.receipt.Clashes, api.Clash{Key: string(given.Key), IDs: ids, Difference: difference})
		return
	}
	r.pairs = append(r.pairs, [2]int64{high, low})
}

// gone reports whether an id is that of a duplicate whose original is here. Until
// then it stays, so that an interrupted sync hides nothing.
func gone(n int64, originals map[int64]int64, seen Vector) bool {
	return originals[n] != 0 && seen.Has(snapshot.Follow(originals, n))
}

// checkDuplicate is for an event that a decree removes.
func (b *Book) checkDuplicate(f *row.Fields) error {
	if len(f.Key) == 0 || len(f.Moves) > 0 {
		return apierr.Errorf(api.ErrInvalid, "the other store calls %s a duplicate, but it has moves or no key", id.ID{Brand: b.brand, N: f.ID})
	}
	return nil
}

func (r *receiver) store() error {
	requires := false
	if n := len(r.merged.processes); n > 0 && len(r.incoming.Items) > 0 {
		definition, err := fold.Parse([]byte(r.merged.processes[n-1].Definition))
		if err != nil {
			return err
		}
		requires = len(definition.Require) > 0
	}
	var f row.Fields
	for i := range r.incoming.Items {
		r.incoming.Row(i).Split(&f)
		if r.merged.originals()[f.ID] != 0 {
			if err := r.checkDuplicate(&f); err != nil {
				return err
			}
		}
		// Retention has never dropped a move, so one that is old is still news.
		if f.ID <= r.state.Floor && len(f.Moves) == 0 || gone(f.ID, r.merged.originals(), r.seen) {
			continue
		}
		if r.merged.erased[string(f.Subject)] {
			f.Erase()
		} else if requires {
			r.subjects[string(f.Subject)] = true
		}
		r.addRow(&f)
		r.receipt.Events++
	}
	return nil
}

// displaced lists the stored events that must now make way.
func (r *receiver) displaced() (ids []int64) {
	for n := range r.merged.originals() {
		if r.had.Has(n) && gone(n, r.merged.originals(), r.seen) && !gone(n, r.rules.originals(), r.had) {
			ids = append(ids, n)
		}
	}
	return ids
}

func (b *Book) isHome(h *Home) bool { return h.Incarnation == b.store.identity.Incarnation }

// AtHome reports whether this store is the book's home.
func (b *Book) AtHome() bool {
	b.committing.Lock()
	defer b.committing.Unlock()
	return b.isHome(&b.rules.home)
}

// Promote makes this store the book's home, unless it is already.
func (b *Book) Promote() error {
	b.committing.Lock()
	defer b.committing.Unlock()
	if err := b.refresh(); err != nil {
		return err
	}
	if b.isHome(&b.rules.home) {
		return nil
	}
	home := b.store.asHome()
	home.Seen = b.state.seen(b.node)
	return b.record(note{Decree: Decree{Home: &home}})
}
