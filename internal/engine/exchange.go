package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"runtime"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

// A node's ids rise, and replicas pass them on in that order. So a Vector says
// all that a store has, and what another lacks is found without comparing lists.

// A Summary is what a book tells a replica before they exchange anything.
type Summary struct {
	Origin    Origin    `json:"origin"`
	Home      Home      `json:"home"`
	Promotion Promotion `json:"promotion"`
	Holding
	// LastMoves has each node's last event with moves.
	LastMoves Vector `json:"last_moves,omitempty"`
	// Floor is the highest id's integer that the book may lack because of retention, here or in a replica.
	Floor int64 `json:"floor,omitempty"`
	// Retains tells that the book drops old events, and so can take no moves or process.
	Retains bool `json:"retains,omitempty"`
}

// A Holding is what a book has.
type Holding struct {
	Seen Vector `json:"seen"`
	// Decrees maps the id of each to a hash of its content.
	Decrees map[int64]uint64 `json:"decrees"`
}

// A Parcel is some of what a book lacks. It always has all the decrees, since
// they say why an event is erased or left out.
type Parcel struct {
	// After is the Seen that it was made for.
	After   Vector   `json:"after"`
	Decrees []Decree `json:"decrees,omitempty"`
	// Rows is events, each after a uvarint length, and in the order of arrival, and so each node's in id order.
	Rows []byte `json:"rows,omitempty"`
	// Floor is that of the sender's Summary.
	Floor int64 `json:"floor,omitempty"`
	// More tells that further events wait.
	More bool `json:"more,omitempty"`
}

// The size at which a parcel is full, and ends with the call that it has come to.
const (
	parcelRows  = 1 << 17
	parcelBytes = 16 << 20
)

// MaxParcelBytes leaves a full parcel room for the largest call, which may be larger stored than it was as JSON.
const MaxParcelBytes = parcelBytes + row.MaxCallBytes*3/2

// mayShareCall reports whether two ids that arrived in a row can be from one call, which reads the clock once and counts on.
func mayShareCall(previous, next int64) bool {
	carried := id.ID{N: previous + 1}.Seq() == 0 && id.UnixMilli(next) == id.UnixMilli(previous)+1
	return digest.NodeOf(previous) == digest.NodeOf(next) && (carried || id.UnixMilli(next) == id.UnixMilli(previous))
}

// moment returns a snapshot with the state of the same instant.
func (b *Book) moment() (*snapshot.Snapshot, state, error) {
	if err := b.Sync(0); err != nil {
		return nil, state{}, err
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	s, err := b.current()
	return s, b.state.clone(), err
}

func (s *state) seen(node int) Vector {
	seen := Vector{}
	maps.Copy(seen, s.Seen)
	seen[node] = s.LastID
	return seen
}

func (s *state) holding(node int) Holding {
	h := Holding{Seen: s.seen(node), Decrees: make(map[int64]uint64, len(s.Decrees))}
	for i := range s.Decrees {
		text, _ := json.Marshal(&s.Decrees[i]) // it has been through JSON before
		h.Decrees[s.Decrees[i].ID] = xxh3.Hash(text)
	}
	return h
}

// Summary describes the book to a replica.
func (b *Book) Summary() (Summary, error) {
	s, state, err := b.moment()
	if err != nil {
		return Summary{}, err
	}
	defer s.Release()
	rules := b.origin.rules(state.Decrees)
	summary := Summary{
		Origin: b.origin, Home: rules.home, Promotion: rules.promotion, Holding: state.holding(b.node),
		Floor: max(state.Floor, state.Gaps), Retains: state.Retain > 0,
	}
	summary.LastMoves, err = lastMoves(s)
	return summary, err
}

// lastMoves also builds each part's sums that are missing, on all cores.
func lastMoves(s *snapshot.Snapshot) (Vector, error) {
	parts := s.Parts()
	nodes := make([][]digest.Node, len(parts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range parts {
		group.Go(func() (err error) {
			nodes[i], err = p.Nodes()
			return err
		})
	}
	err := group.Wait()
	last := Vector{}
	for _, n := range slices.Concat(nodes...) {
		if n.LastMove > last[n.Number] {
			last[n.Number] = n.LastMove
		}
	}
	return last, err
}

// eachPast visits a part's events that a vector does not cover, in the order of arrival, until visit returns false.
// Ids will not do: a new home's clock may be behind that of the home whose money it spends.
func eachPast(p *part.Part, seen Vector, visit func(f *row.Fields) bool) error {
	nodes, err := p.Nodes()
	from := int64(math.MaxInt64)
	for _, n := range nodes {
		if !seen.Has(n.Last) {
			from = min(from, seen[n.Number])
		}
	}
	if from == math.MaxInt64 {
		return err
	}
	return p.Read(func(b *block.Block) {
		var rows []int
		for i := b.Search(from); i < b.Rows; i++ {
			if !seen.Has(b.ID(i)) {
				rows = append(rows, i)
			}
		}
		if len(nodes) > 1 {
			slices.SortFunc(rows, func(i, j int) int { return cmp.Compare(b.Position(i), b.Position(j)) })
		}
		var reader block.Reader
		var f row.Fields
		for _, i := range rows {
			if reader.Fields(b, i, &f); !visit(&f) {
				return
			}
		}
	})
}

// Parcel returns the next of what a replica with a holding lacks. Without events, it has only decrees.
func (b *Book) Parcel(has Holding, events bool) (Parcel, error) {
	s, state, err := b.moment()
	if err != nil {
		return Parcel{}, err
	}
	defer s.Release()
	parcel := Parcel{After: maps.Clone(has.Seen), Floor: max(state.Floor, state.Gaps)}
	for _, d := range state.Decrees {
		if _, known := has.Decrees[d.ID]; !known {
			parcel.Decrees = append(parcel.Decrees, d)
		}
	}
	var r []byte
	rows, fullRows, previous := 0, min(parcelRows, b.opts.BlockRows), int64(0)
	for _, p := range s.Parts() {
		if !events || parcel.More || err != nil {
			break
		}
		err = eachPast(p, has.Seen, func(f *row.Fields) bool {
			full := rows >= fullRows || len(parcel.Rows) >= parcelBytes
			// Ids run on from call to call while the clock is behind them.
			overfull := rows >= fullRows+row.MaxCallEvents || len(parcel.Rows) >= MaxParcelBytes
			if parcel.More = overfull || full && !mayShareCall(previous, f.ID); !parcel.More {
				previous = f.ID
				r = f.Append(r[:0])
				parcel.Rows = doc.AppendSized(parcel.Rows, r)
				rows++
			}
			return !parcel.More
		})
	}
	return parcel, err
}

// Common is the events that two replicas must both have, unless one is a copied directory.
type Common struct {
	// Those above Floor and within Seen.
	Floor int64  `json:"floor"`
	Seen  Vector `json:"seen"`
	// Decrees are those that only the other has. What they erase or remove is left out here too.
	Decrees []Decree `json:"decrees,omitempty"`
}

// Digest sums the common events by node.
func (b *Book) Digest(c Common) (map[int]digest.Sum, error) {
	s, state, err := b.moment()
	if err != nil {
		return nil, err
	}
	defer s.Release()
	d := digester{Common: c, sums: map[int]digest.Sum{}, theirs: b.origin.rules(c.Decrees)}
	d.duplicates = b.origin.rules(slices.Concat(state.Decrees, c.Decrees)).originals()
	for _, p := range s.Parts() {
		if err := d.addPart(p); err != nil {
			return nil, err
		}
	}
	seen, theirs := state.seen(b.node), d.theirs.originals()
	for duplicate := range d.duplicates {
		// This store has removed each that it knows of, once it had what stands for it.
		if _, news := theirs[duplicate]; d.covers(duplicate) && (news || !seen.Has(s.Original(duplicate))) {
			err = cmp.Or(err, d.leaveOut(s, duplicate))
		}
	}
	maps.DeleteFunc(d.sums, func(_ int, sum digest.Sum) bool { return sum == digest.Sum{} })
	return d.sums, err
}

type digester struct {
	Common
	theirs     rules
	duplicates map[int64]int64
	sums       map[int]digest.Sum
	reader     snapshot.Reader
	f          row.Fields
}

func (d *digester) covers(n int64) bool { return n > d.Floor && d.Seen.Has(n) }

func (d *digester) subtract(n int64, sum digest.Sum) {
	d.sums[digest.NodeOf(n)] = d.sums[digest.NodeOf(n)].Minus(sum)
}

// addPart adds a part's stored sums, less the events that are not common.
func (d *digester) addPart(p *part.Part) error {
	if p.MaxID <= d.Floor {
		return nil
	}
	nodes, err := p.Nodes()
	for _, n := range nodes {
		d.sums[n.Number] = d.sums[n.Number].Plus(n.Sum)
	}
	err = cmp.Or(err, eachPast(p, d.Seen, func(f *row.Fields) bool {
		d.subtract(f.ID, digest.Of(f))
		return true
	}))
	if p.MinID <= d.Floor {
		err = cmp.Or(err, eachPast(p, nil, func(f *row.Fields) bool {
			if f.ID <= d.Floor && d.Seen.Has(f.ID) {
				d.subtract(f.ID, digest.Of(f))
			}
			return len(nodes) > 1 || f.ID <= d.Floor
		}))
	}
	for subject := range d.theirs.erased {
		err = cmp.Or(err, eachErasable(p, subject, func(b *block.Block, i int) {
			if n := b.ID(i); d.covers(n) && d.duplicates[n] == 0 {
				d.reader.Reader.Fields(b, i, &d.f)
				d.subtract(n, digest.Sum{Erasable: digest.Of(&d.f).Erasable})
			}
		}))
	}
	return err
}

func (d *digester) leaveOut(s *snapshot.Snapshot, n int64) error {
	ref, found, err := s.Exactly(n)
	if !found {
		return err
	}
	return pages.Guard(func() {
		d.reader.Fields(ref, &d.f)
		d.subtract(n, digest.Of(&d.f))
	})
}
