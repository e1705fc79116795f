package stages

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/daybook/daybook/internal/snapshot"
)

// A member is a subject of a list.
type member struct {
	first snapshot.Ref
	id    int64
	key   int64 // what the list is ordered by, before id
	class *class
}

func compareMembers(a, b member) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.id, b.id))
}

// A ranking reads a stage's subjects from the index in order of some key. It
// opens a page only once the page's bound says that its turn may have come.
type ranking struct {
	*lens
	stage int
	// bound is no more than the key of any subject of a page.
	bound func(*page) int64
	// rank sets a member's key, and reports whether it is wanted.
	rank func(*member) (bool, error)

	closed  []*page // by bound
	opened  queues
	entries []entry
}

// start chooses the pages. keep may be nil.
func (r *ranking) start(v *version, keep func(*page) bool) *ranking {
	r.closed = make([]*page, 0, len(v.pages))
	for _, p := range v.pages {
		if (keep == nil || keep(p)) && p.countUnder(r.stage) > 0 {
			r.closed = append(r.closed, p)
		}
	}
	slices.SortFunc(r.closed, func(a, b *page) int { return cmp.Compare(r.bound(a), r.bound(b)) })
	return r
}

// next needs a pages.Guard.
func (r *ranking) next() (m member, ok bool, err error) {
	for len(r.closed) > 0 && (len(r.opened) == 0 || r.bound(r.closed[0]) <= r.opened[0][0].key) {
		if err := r.open(r.closed[0]); err != nil {
			return m, false, err
		}
		r.closed = r.closed[1:]
	}
	if len(r.opened) == 0 {
		return m, false, nil
	}
	if m, r.opened[0] = r.opened[0][0], r.opened[0][1:]; len(r.opened[0]) == 0 {
		heap.Pop(&r.opened)
	} else {
		heap.Fix(&r.opened, 0)
	}
	return m, true, nil
}

func (r *ranking) open(p *page) error {
	members := make([]member, 0, p.countUnder(r.stage))
	r.entries = p.decode(r.entries[:0])
	for _, e := range r.entries {
		class := &p.classes[e.class]
		if !class.isUnder(r.stage) {
			continue
		}
		first, err := r.at(p.position(e))
		if err != nil {
			return err
		}
		members = append(members, member{first: first, id: first.ID(), class: class})
		if wanted, err := r.rank(&members[len(members)-1]); err != nil {
			return err
		} else if !wanted {
			members = members[:len(members)-1]
		}
	}
	if len(members) > 0 {
		slices.SortFunc(members, compareMembers)
		heap.Push(&r.opened, members)
	}
	return nil
}

// queues is a heap of sorted lists, none of them empty.
type queues [][]member

func (q queues) Len() int           { return len(q) }
func (q queues) Less(i, j int) bool { return compareMembers(q[i][0], q[j][0]) < 0 }
func (q queues) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queues) Push(list any)     { *q = append(*q, list.([]member)) }
func (q *queues) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
