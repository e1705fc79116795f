package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/engine"
)

// errStop marks two stores that must not be merged as they are.
var errStop = errors.New("the stores cannot be merged")

func stop(mend, format string, args ...any) error {
	return apierr.Errorf(errStop, "%w", apierr.Errorf(api.ErrInvalid, "%s\nNothing was changed. %s", fmt.Sprintf(format, args...), mend))
}

// carryOver works because an import replays the events that it finds by id or key, and judges the others' moves afresh.
const carryOver = "  daybook export BOOK --format jsonl --store OTHER | daybook import BOOK - --store KEPT --rejects refused.jsonl\n"

const mendCopy = "Keep one of the two. Repeat in it the other's erasures, and then carry over what only the other has, book by book:\n" +
	carryOver + "Then replace the other, and any replica that took its events, with: daybook clone KEPT --store NEW"

// A side is one store's part in the sync of one book.
type side struct {
	Peer
	store *Survey
	engine.Summary
	// missing tells that the store does not have the book yet.
	missing bool
	// news is the decrees that only this side has.
	news []engine.Decree
}

// A pair is one book in two stores.
type pair struct {
	name        string
	origin      engine.Origin
	here, there side
}

func about[T any](p *pair, body T) Request[T] {
	return Request[T]{Book: p.name, Identity: p.origin.Identity, Body: body}
}

// compare pairs up the books of two stores, and fails if any cannot be merged. It writes nothing.
func compare(ctx context.Context, here, there Peer, options api.SyncOptions) (pairs []*pair, err error) {
	a, err := here.Survey(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	b, err := there.Survey(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	if a.Node == b.Node {
		why := "they were started apart, and neither is a clone of the other"
		if a.Incarnation == b.Incarnation {
			why = "they are the same store, or one is a copy of the other's directory"
		}
		return nil, stop(mendCopy, "%s and %s have one node number, so their ids could collide: %s", &a, &b, why)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Books)), maps.Keys(b.Books))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		p := &pair{name: name, here: sideOf(here, &a, name), there: sideOf(there, &b, name)}
		if p.origin = p.here.Origin; p.here.missing {
			p.origin = p.there.Origin
		}
		if err := p.check(ctx, options); err != nil {
			return nil, err
		}
		pairs = append(pairs, p)
	}
	return pairs, nil
}

func sideOf(peer Peer, store *Survey, book string) side {
	summary, has := store.Books[book]
	return side{Peer: peer, store: store, Summary: summary, missing: !has}
}

func (p *pair) check(ctx context.Context, options api.SyncOptions) error {
	a, b := &p.here, &p.there
	switch {
	case a.missing:
		return p.checkNew(a, b)
	case b.missing:
		return p.checkNew(b, a)
	case a.Origin.Identity != b.Origin.Identity || a.Origin.Brand != b.Origin.Brand:
		return stop("Keep one, and carry the other's events over:\n"+carryOver+"Then drop the book in the other store, and sync again.",
			"the two books named %q were created apart, and are not replicas", p.name)
	}
	if err := cmp.Or(p.checkOwn(a, b), p.checkOwn(b, a), p.checkDecrees(), p.checkHomes(options)); err != nil {
		return err
	}
	if err := errors.Join(p.fetchNews(ctx, a, b), p.fetchNews(ctx, b, a)); err != nil {
		return err
	}
	if err := cmp.Or(p.checkRetention(a, b), p.checkRetention(b, a)); err != nil {
		return err
	}
	return p.checkCommon(ctx)
}

// checkNew is for a book that only from has.
func (p *pair) checkNew(to, from *side) error {
	for _, name := range slices.Sorted(maps.Keys(to.store.Books)) {
		if to.store.Books[name].Origin.Brand == p.origin.Brand {
			return stop("Create a book with another --brand in one store, import an export of the old one into it, and drop the old one.",
				"the brand %s belongs to %q in %s, and to %q in %s", p.origin.Brand, p.name, from.store, name, to.store)
		}
	}
	if from.Home.Incarnation == to.store.Incarnation || hasUnknown(to, from) {
		return stop("Drop it in the other store too. To get it back instead, clone the store that dropped it, and sync the clone in its place.",
			"the book %q has been dropped in %s, which wrote to it or was its home", p.name, to.store)
	}
	return nil
}

// hasUnknown reports whether other has something minted under owner's number that owner lacks.
func hasUnknown(owner, other *side) bool {
	node := owner.store.Node
	for n := range other.Holding.Decrees {
		if _, known := owner.Holding.Decrees[n]; !known && digest.NodeOf(n) == node {
			return true
		}
	}
	return other.Seen[node] > owner.Seen[node]
}

func (p *pair) checkOwn(owner, other *side) error {
	if hasUnknown(owner, other) {
		return stop(mendCopy, "in %q, %s has records minted by node %d that %s itself lacks: that store's directory was copied, or put back to an older state",
			p.name, other.store, owner.store.Node, owner.store)
	}
	return nil
}

func (p *pair) checkDecrees() error {
	for n, hash := range p.here.Holding.Decrees {
		if other, shared := p.there.Holding.Decrees[n]; shared && other != hash {
			return stop(mendCopy, "in %q, the id %s names two different records: the directory of node %d was copied, and both copies were written to",
				p.name, id.ID{Brand: p.origin.Brand, N: n}, digest.NodeOf(n))
		}
	}
	return nil
}

func (p *pair) checkHomes(options api.SyncOptions) error {
	later, earlier := &p.here, &p.there
	if earlier.Promotion.Overrides(later.Promotion) {
		later, earlier = earlier, later
	}
	home := &later.Home
	for _, n := range slices.Concat(slices.Collect(maps.Values(later.LastMoves)), slices.Collect(maps.Values(earlier.LastMoves))) {
		if !home.Allows(n) {
			return stop(mendCopy+"\nKeep the one that is to be the home.",
				"the book %q has two homes: node %d accepted moves that %s did not have when it was promoted, and merging them could overdraw an account",
				p.name, digest.NodeOf(n), home)
		}
	}
	_, succeeds := later.Holding.Decrees[earlier.Promotion.ID]
	rivals := earlier.Promotion.ID != 0 && !succeeds
	deposed := earlier.Home.Incarnation == earlier.store.Incarnation && home.Incarnation != earlier.store.Incarnation
	if (rivals || deposed) && !options.Handover {
		return stop(fmt.Sprintf("No move is in dispute, so node %d can become the only home: sync again with --handover.", home.Node),
			"the book %q has two homes, %s and %s", p.name, &earlier.Home, home)
	}
	return nil
}

func (p *pair) fetchNews(ctx context.Context, from, to *side) error {
	for n := range from.Holding.Decrees {
		if _, known := to.Holding.Decrees[n]; !known {
			parcel, err := from.Decrees(ctx, about(p, to.Holding))
			from.news = parcel.Decrees
			return err
		}
	}
	return nil
}

func (p *pair) checkRetention(s, other *side) error {
	hasProcess := slices.ContainsFunc(other.news, func(d engine.Decree) bool { return d.Process != "" })
	if s.Retains && (hasProcess || len(other.LastMoves) > 0) {
		return stop(fmt.Sprintf("Stop the dropping there with: daybook alter %s --retain forever", p.name),
			"the book %q drops old events in %s, but has moves or a process in %s", p.name, s.store, other.store)
	}
	return nil
}

// checkCommon compares the events that both sides must have already.
func (p *pair) checkCommon(ctx context.Context) error {
	common := engine.Common{Floor: max(p.here.Floor, p.there.Floor), Seen: engine.Vector{}}
	for node, n := range p.here.Seen {
		common.Seen[node] = min(n, p.there.Seen[node])
	}
	common.Decrees = p.there.news
	a, err := p.here.Digest(ctx, about(p, common))
	if err != nil {
		return err
	}
	common.Decrees = p.here.news
	b, err := p.there.Digest(ctx, about(p, common))
	if err != nil {
		return err
	}
	for _, node := range slices.Sorted(maps.Keys(common.Seen)) {
		if a[node] != b[node] {
			return stop(mendCopy, "in %q, %s and %s hold different events from node %d: that store's directory was copied, and both copies were written to",
				p.name, p.here.store, p.there.store, node)
		}
	}
	return nil
}
