package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/row"
)

// A Decree is a change to a book that its replicas share, by set union as they do events.
type Decree struct {
	// ID is an id's integer.
	ID int64 `json:"id"`
	// Rank is above that of every decree that its writer had. Decrees apply by rank
	// and then id, so one overrides those that it knew whatever the clocks say.
	Rank int64 `json:"rank,omitempty"`

	Zone    string `json:"tz,omitempty"`
	Process string `json:"process,omitempty"`
	Erase   string `json:"erase,omitempty"` // a subject
	Home    *Home  `json:"home,omitempty"`
	// Duplicates lists events that repeat one with a smaller id, which stands for
	// them. It is pairs of varints: each id less the one in the pair before.
	Duplicates []byte `json:"duplicates,omitempty"`
}

func (d *Decree) empty() bool {
	return d.Zone == "" && d.Process == "" && d.Erase == "" && d.Home == nil && len(d.Duplicates) == 0
}

// check is for a decree that comes from another store.
func (d *Decree) check() error {
	var err error
	if d.Zone != "" {
		_, err = calendar.LoadZone(d.Zone)
	}
	if d.Process != "" && err == nil {
		_, err = fold.Parse([]byte(d.Process))
	}
	signed := d.ID > 0 && d.Rank > 0 && d.Rank <= 1<<53
	sound := len(d.Erase) <= row.MaxNameBytes && utf8.ValidString(d.Erase) && (d.Home == nil || d.Home.valid()) &&
		eachPair(d.Duplicates, func(int64, int64) {})
	if err == nil && (!signed || !sound || d.empty()) {
		err = api.ErrInvalid
	}
	if err != nil {
		return apierr.Errorf(api.ErrInvalid, "the record %d is malformed: %w", d.ID, err)
	}
	return nil
}

func packPairs(pairs [][2]int64) (packed []byte) {
	var last [2]int64
	for _, pair := range pairs {
		packed = binary.AppendVarint(binary.AppendVarint(packed, pair[0]-last[0]), pair[1]-last[1])
		last = pair
	}
	return packed
}

// eachPair reports false if the list is cut short, or a pair does not point to a smaller id.
func eachPair(packed []byte, visit func(duplicate, original int64)) bool {
	var pair [2]int64
	for len(packed) > 0 {
		for i := range pair {
			step, n := binary.Varint(packed)
			if n <= 0 {
				return false
			}
			pair[i], packed = pair[i]+step, packed[n:]
		}
		if pair[1] <= 0 || pair[0] <= pair[1] {
			return false
		}
		visit(pair[0], pair[1])
	}
	return true
}

// A Vector gives, for each node, the id's integer up to which a store has all that the node minted.
type Vector map[int]int64

// Has reports whether the vector covers an id's integer.
func (v Vector) Has(n int64) bool { return n <= v[digest.NodeOf(n)] }

// A Home is the one store that accepts a book's moves, since a union of two could overdraw.
type Home struct {
	Node        int    `json:"node"`
	Incarnation uint64 `json:"incarnation"`
	// Place is where the store was when it became the home. It is for messages.
	Place string `json:"place"`
	// Seen is what the store had by then. Moves of other nodes past it are not in its balances.
	Seen Vector `json:"seen,omitempty"`
}

func (h *Home) String() string { return fmt.Sprintf("node %d (%s)", h.Node, h.Place) }

func (h *Home) valid() bool { return h.Node >= 0 && h.Node <= id.MaxNode && utf8.ValidString(h.Place) }

// Allows reports whether an event with moves may have the id's integer.
func (h *Home) Allows(n int64) bool { return digest.NodeOf(n) == h.Node || h.Seen.Has(n) }

func (s *Store) asHome() Home {
	return Home{Node: s.identity.Node, Incarnation: s.identity.Incarnation, Place: s.Place()}
}

// Place says where the store is.
func (s *Store) Place() string {
	// The names only help a person to find the store, so a failure leaves them out.
	host, _ := os.Hostname()
	dir, _ := filepath.Abs(s.dir)
	if s.member != nil {
		dir = "the cluster of the server in " + dir
	}
	return strings.ToValidUTF8(dir+" on "+host, "?")
}

// A Promotion names the decree that made a home. It is zero for a book's first.
type Promotion struct {
	Rank int64 `json:"rank"`
	ID   int64 `json:"id"`
}

// Overrides reports whether p applies after q.
func (p Promotion) Overrides(q Promotion) bool {
	return p.Rank > q.Rank || p.Rank == q.Rank && p.ID > q.ID
}

// rules is what a book's decrees add up to.
type rules struct {
	zone      string
	home      Home
	promotion Promotion
	processes []api.ProcessVersion
	erased    map[string]bool
	// originals maps each duplicate to the event that it repeats. Few reads need it.
	originals func() map[int64]int64
}

// withDecrees returns the union, in the order in which they apply.
func withDecrees(have, more []Decree) []Decree {
	all := slices.Concat(have, more)
	slices.SortStableFunc(all, func(a, b Decree) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.ID, b.ID)) })
	return slices.CompactFunc(all, func(a, b Decree) bool { return a.ID == b.ID })
}

func (o *Origin) rules(decrees []Decree) rules {
	r := rules{zone: o.Zone, home: o.Home, erased: map[string]bool{}}
	for _, d := range decrees {
		r.zone = cmp.Or(d.Zone, r.zone)
		if d.Home != nil {
			r.home, r.promotion = *d.Home, Promotion{Rank: d.Rank, ID: d.ID}
		}
		if d.Process != "" {
			r.processes = append(r.processes, api.ProcessVersion{ID: id.ID{Brand: o.Brand, N: d.ID}, Definition: d.Process})
		}
		if d.Erase != "" {
			r.erased[d.Erase] = true
		}
	}
	r.originals = sync.OnceValue(func() map[int64]int64 {
		originals := map[int64]int64{}
		for _, d := range decrees {
			eachPair(d.Duplicates, func(duplicate, original int64) {
				originals[duplicate] = min(original, cmp.Or(originals[duplicate], original))
			})
		}
		return originals
	})
	return r
}
