package stages

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/daybook/daybook/internal/fold"
)

// pagePositions is the range of positions that a page covers.
const pagePositions = 8192

// A standing is all that the index keeps of most subjects.
type standing struct {
	reached   fold.Set
	postdated bool
	timed     bool // time alone may change it
}

// A class is the subjects that have one standing.
type class struct {
	standing
	listed fold.Set
	count  int64
}

// classes numbers standings in the order in which they come.
type classes struct {
	list []class
	rare map[standing]int // all but the first few
	// likely holds, by a hash of the first stages, a number that count has met.
	likely [256]uint8
}

// count adds a subject to its class, which is not timed.
func (cs *classes) count(state *fold.State, postdated bool, r *rules) {
	likely := &cs.likely[state.Fingerprint()>>56]
	i := int(*likely)
	if i >= len(cs.list) || !state.ReachedJust(&cs.list[i].reached) || cs.list[i].postdated != postdated {
		i = cs.number(&standing{reached: state.Reached(), postdated: postdated}, r)
		*likely = uint8(i)
	}
	cs.list[i].count++
}

func (cs *classes) number(s *standing, r *rules) int {
	const few = 12
	for i := range min(len(cs.list), few) {
		if c := &cs.list[i]; c.reached[0] == s.reached[0] && c.standing == *s {
			return i
		}
	}
	i, ok := cs.rare[*s]
	if ok {
		return i
	}
	if i = len(cs.list); i == few {
		cs.rare = map[standing]int{}
	}
	if i >= few {
		cs.rare[*s] = i
	}
	cs.list = append(cs.list, class{standing: *s, listed: r.listedUnder(s.reached)})
	return i
}

// A page has an entry for each subject whose first event lies in its range of
// positions. It never changes, so versions of the index share it.
type page struct {
	number uint64
	bounds
	classes []class
	entries []byte
	// until is the first instant at which time alone may change one of its subjects.
	until int64
}

// bounds hold for all of a page's subjects, but may be loose once some have changed.
type bounds struct {
	minID, maxID int64
	// from is the earliest now for which the entries hold.
	from int64
	// earliest gives, by stage, an instant before which none that is listed there entered it.
	earliest []int64
}

func noBounds(r *rules) bounds {
	return bounds{minID: never, from: math.MinInt64, earliest: slices.Repeat([]int64{never}, len(r.stages()))}
}

func (b *bounds) widen(other *bounds) {
	b.minID, b.maxID, b.from = min(b.minID, other.minID), max(b.maxID, other.maxID), max(b.from, other.from)
	for i, instant := range other.earliest {
		b.earliest[i] = min(b.earliest[i], instant)
	}
}

// An entry is one subject of a page.
type entry struct {
	offset uint16 // of its first event's position
	class  uint16
	until  int64
}

func (p *page) position(e entry) uint64 { return p.number*pagePositions + uint64(e.offset) }

// anyStage stands for the list of all subjects.
const anyStage = -1

func (c *class) isUnder(stage int) bool { return stage == anyStage || c.listed.Has(stage) }

// countUnder counts the subjects that are listed under a stage.
func (p *page) countUnder(stage int) (n int64) {
	for i := range p.classes {
		if c := &p.classes[i]; c.isUnder(stage) {
			n += c.count
		}
	}
	return n
}

// decode appends the entries, in order of position.
func (p *page) decode(dst []entry) []entry {
	dst = slices.Grow(dst, int(p.countUnder(anyStage)))
	kinds, next := uint32(len(p.classes)), uint32(0)
	for data := cursor(p.entries); len(data) > 0; {
		n := uint32(data.uvarint())
		next += n / kinds
		e := entry{offset: uint16(next), class: uint16(n % kinds), until: never}
		if next++; p.classes[e.class].timed {
			e.until = p.until + int64(data.uvarint())
		}
		dst = append(dst, e)
	}
	return dst
}

// A draft is a page being made.
type draft struct {
	rules  *rules
	number uint64
	bounds
	classes classes
	entries []entry
	// inherited counts the first entries, which come from an older page and are in order.
	inherited int
}

// removed is the class of an entry that no longer counts.
const removed = math.MaxUint16

func newDraft(number uint64, r *rules) *draft {
	return &draft{rules: r, number: number, bounds: noBounds(r)}
}

// include adds the entries of a page for the same positions.
func (d *draft) include(p *page) {
	d.widen(&p.bounds)
	numbers := make([]uint16, len(p.classes))
	for i := range p.classes {
		numbers[i] = uint16(d.classes.number(&p.classes[i].standing, d.rules))
	}
	start := len(d.entries)
	d.entries = p.decode(d.entries)
	for i := start; i < len(d.entries); i++ {
		d.entries[i].class = numbers[d.entries[i].class]
	}
}

// add enters the subject of a finished State.
func (d *draft) add(first founder, state *fold.State) {
	from, until := state.Stable()
	s := standing{reached: state.Reached(), postdated: state.Postdated(), timed: until != never}
	number := d.classes.number(&s, d.rules)
	d.entries = append(d.entries, entry{offset: uint16(first.position % pagePositions), class: uint16(number), until: until})
	d.minID, d.maxID, d.from = min(d.minID, first.id), max(d.maxID, first.id), max(d.from, from)
	for stage := range d.classes.list[number].listed.All {
		entered, _ := state.Entered(stage)
		d.earliest[stage] = min(d.earliest[stage], entered)
	}
}

// remove takes out the inherited entry at a position, and returns what it had reached.
func (d *draft) remove(position uint64) (reached fold.Set, ok bool) {
	i, ok := slices.BinarySearchFunc(d.entries[:d.inherited], entry{offset: uint16(position % pagePositions)}, byOffset)
	if !ok || d.entries[i].class == removed {
		return reached, false
	}
	reached, d.entries[i].class = d.classes.list[d.entries[i].class].reached, removed
	return reached, true
}

func byOffset(a, b entry) int { return cmp.Compare(a.offset, b.offset) }

// seal returns the page, or nil if it would be empty. Its classes are in order
// of first use, so the same subjects always give the same bytes.
func (d *draft) seal() *page {
	// A place for each position puts the entries in order without a sort.
	var places [pagePositions]uint16
	for i, e := range d.entries {
		if e.class != removed {
			places[e.offset] = uint16(i + 1)
		}
	}
	p := &page{number: d.number, bounds: d.bounds, until: never}
	order, numbers := places[:0], make([]int, len(d.classes.list))
	for _, place := range &places {
		if place == 0 {
			continue
		}
		e := &d.entries[place-1]
		if numbers[e.class] == 0 {
			p.classes = append(p.classes, d.classes.list[e.class])
			numbers[e.class] = len(p.classes)
		}
		p.classes[numbers[e.class]-1].count++
		order, p.until = append(order, place-1), min(p.until, e.until)
	}
	if len(order) == 0 {
		return nil
	}
	data, next := make([]byte, 0, len(order)*9/8), 0
	for _, i := range order {
		e := &d.entries[i]
		data = binary.AppendUvarint(data, uint64((int(e.offset)-next)*len(p.classes)+numbers[e.class]-1))
		if next = int(e.offset) + 1; e.until != never {
			data = binary.AppendUvarint(data, uint64(e.until-p.until))
		}
	}
	p.entries = data
	return p
}
