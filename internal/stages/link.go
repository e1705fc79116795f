package stages

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"

	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

const (
	// sheetNames is how many names a worker takes at a time.
	sheetNames = 1024
	// stepNames is how many go through each step together, so that their waits for memory overlap.
	stepNames = 256
	// keptSources is the most whose names stay spelled out.
	keptSources = 5
)

// Tests lower these, to make hashes collide and names be read again.
var (
	tagMask       uint64 = 0xffffffff_00000000
	keptNameBytes        = 32 << 20
)

// A linker chains the slots that have the same name. It takes the sources from
// the last to the first, and keeps one entry for each subject met so far.
type linker struct {
	*census
	// An entry of the table is the top of a name's hash above its earliest slot so far, or 0.
	table []atomic.Uint64
	added atomic.Int64
	// The names of the sources last taken stay spelled out, since most chains lead there.
	sheets    [][]sheet // by source; nil once dropped
	keptBytes atomic.Int64
	spare     []sheet
}

// A sheet is names laid end to end.
type sheet struct {
	text   []byte
	bounds []uint32
}

func (s *sheet) name(i int) []byte { return s.text[s.bounds[i]:s.bounds[i+1]] }

func (s *sheet) size() int64 { return int64(len(s.text) + 4*len(s.bounds)) }

func (c *census) link(ctx context.Context) error {
	k := &linker{census: c, sheets: make([][]sheet, len(c.sources))}
	oldest := len(c.sources) - 1
	for i := oldest; i >= 0; i-- {
		s := &c.sources[i]
		// Nothing will look for the first source's names, so they need no room.
		if i > 0 {
			if err := k.makeRoom(ctx, s); err != nil {
				return err
			}
		}
		for ; oldest > i+keptSources || k.keptBytes.Load() > int64(keptNameBytes); oldest-- {
			for j := range k.sheets[oldest] {
				k.keptBytes.Add(-k.sheets[oldest][j].size())
			}
			k.spare, k.sheets[oldest] = append(k.spare, k.sheets[oldest]...), nil
		}
		sheets := make([]sheet, (s.subjects+sheetNames-1)/sheetNames)
		k.sheets[i], k.spare = sheets, k.spare[copy(sheets, k.spare):]
		err := inParallel(ctx, len(sheets), func() func(int) error {
			m := &matcher{linker: k, source: s, enters: i > 0}
			return func(task int) error {
				names := &m.scratch
				if m.enters {
					names = &sheets[task]
				}
				m.take(names, task*sheetNames)
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	c.markFollowers()
	return nil
}

func (c *census) markFollowers() {
	for slots := range slices.Chunk(c.next, slotStride) {
		// Marking slot 0 for each chain that ends would have every write wait for the one before.
		var later [slotStride]uint32
		n := 0
		for _, slot := range slots {
			later[n%slotStride] = slot
			n += oneIf(slot != 0)
		}
		for _, slot := range later[:n] {
			c.followers[slot/64] |= 1 << (slot % 64)
		}
	}
}

// makeRoom lets the table take all of a source's subjects, and stay under three quarters full.
func (k *linker) makeRoom(ctx context.Context, s *source) error {
	known := k.added.Load()
	need := known + int64(s.subjects)
	if 4*need < 3*int64(len(k.table)) {
		return nil
	}
	// The sources to come may bring new subjects at the rate so far, but that is trusted only
	// a step at a time. The steps are counted from the end, so that the last is not a short one.
	rate := float64(need) / float64(len(k.next)-s.slot)
	expected := need + int64(rate*float64(s.slot-k.sources[1].slot))
	for expected > 6*need {
		expected /= 6
	}
	const taskEntries, pageEntries = 1 << 16, 512
	old := k.table
	k.table = make([]atomic.Uint64, expected*3/2+2)
	// New memory that is read before it is written costs two page faults.
	err := each(ctx, (len(k.table)+taskEntries-1)/taskEntries, func(task int) error {
		for i := task * taskEntries; i < min(len(k.table), (task+1)*taskEntries); i += pageEntries {
			k.table[i].Store(0)
		}
		return nil
	})
	if err != nil || len(old) == 0 {
		return err
	}
	return each(ctx, (len(old)+taskEntries-1)/taskEntries, func(task int) error {
		for i := task * taskEntries; i < min(len(old), (task+1)*taskEntries); i++ {
			if entry := old[i].Load(); entry != 0 {
				at := k.home(entry)
				for k.table[at].Load() != 0 || !k.table[at].CompareAndSwap(0, entry) {
					at = k.after(at)
				}
			}
		}
		return nil
	})
}

func (k *linker) home(entry uint64) int { return int(entry >> 32 * uint64(len(k.table)) >> 32) }

func (k *linker) after(at int) int {
	if at+1 == len(k.table) {
		return 0
	}
	return at + 1
}

// A matcher looks up some of one source's names. They all differ, so several matchers can work at once.
type matcher struct {
	*linker
	source  *source
	enters  bool // whether new names go into the table, and so stay spelled out
	scratch sheet
	guesses [stepNames]guess
	others  [stepNames][]byte
	spelled []byte
	fresh   int64 // counts the entries that it added
	ahead   [2 * stepNames]uintptr
}

// A guess is a name's place in the table, and the slot there that has the same hash.
type guess struct {
	entry uint64
	at    int
	later uint32
}

func (m *matcher) take(names *sheet, first int) {
	count := min(sheetNames, m.source.subjects-first)
	bounds := append(slices.Grow(names.bounds[:0], count+1), 0)
	names.text, names.bounds = m.source.block.Subject.Strings.AppendAll(names.text[:0], bounds, first, first+count)
	m.keptBytes.Add(names.size())

	for from := 0; from < count; from += stepNames {
		guesses := m.guesses[:min(stepNames, count-from)]
		for i := range guesses {
			entry := row.Hash(names.name(from+i))&tagMask | uint64(m.source.slot+first+from+i)
			guesses[i] = guess{entry: entry, at: m.home(entry)}
		}
		m.confirm(m.search(guesses), names, m.source.slot+first)
	}
	m.added.Add(m.fresh)
	m.fresh = 0
}

// search enters the names whose hashes are new, and returns the others.
func (m *matcher) search(guesses []guess) []guess {
	for i := range guesses {
		// A search often runs on into the next cache line.
		m.ahead[2*i], m.ahead[2*i+1] = pages.AddressIn(m.table, guesses[i].at), pages.AddressIn(m.table, guesses[i].at+3)
	}
	pages.Prefetch(m.ahead[:2*len(guesses)])
	found := guesses[:0]
	for _, g := range guesses {
		if g.at, g.later = m.probe(g.entry, g.at); g.later != 0 {
			found = append(found, g)
		}
	}
	return found
}

// probe goes on to a later source's slot with the entry's hash. If there is none, it adds the entry and gives 0.
func (m *matcher) probe(entry uint64, from int) (at int, later uint32) {
	for at = from; ; at = m.after(at) {
		there := m.table[at].Load()
		if there == 0 && !m.enters {
			return at, 0
		}
		if there == 0 && m.table[at].CompareAndSwap(0, entry) {
			m.fresh++
			return at, 0
		}
		if there>>32 == entry>>32 && int(uint32(there)) >= m.source.slot+m.source.subjects {
			return at, uint32(there)
		}
	}
}

// confirm compares the names, since a hash never decides. The sheet starts at a slot.
func (m *matcher) confirm(guesses []guess, names *sheet, first int) {
	m.spelled = m.spelled[:0]
	others := m.others[:len(guesses)]
	for i, g := range guesses {
		if kept, place := m.sheetOf(g.later); kept != nil {
			m.ahead[i] = pages.AddressIn(kept.bounds, place)
		}
	}
	pages.Prefetch(m.ahead[:len(guesses)])
	for i := range guesses {
		others[i] = m.name(guesses[i].later)
		m.ahead[i] = pages.AddressIn(others[i], 0)
	}
	pages.Prefetch(m.ahead[:len(guesses)])
	for i := range guesses {
		g := &guesses[i]
		name := names.name(int(uint32(g.entry)) - first)
		for other := others[i]; !bytes.Equal(name, other); other = m.name(g.later) {
			if g.at, g.later = m.probe(g.entry, m.after(g.at)); g.later == 0 {
				break
			}
		}
		if g.later != 0 {
			m.next[uint32(g.entry)] = g.later
		}
		if g.later != 0 && m.enters {
			m.table[g.at].Store(g.entry)
		}
	}
}

// sheetOf returns nil if the slot's name is no longer spelled out.
func (k *linker) sheetOf(slot uint32) (kept *sheet, place int) {
	owner := k.owners[slot/slotStride]
	code := uint(int(slot) - k.sources[owner].slot)
	if sheets := k.sheets[owner]; sheets != nil {
		kept = &sheets[code/sheetNames]
	}
	return kept, int(code % sheetNames)
}

func (m *matcher) name(slot uint32) []byte {
	if kept, place := m.sheetOf(slot); kept != nil {
		return kept.name(place)
	}
	s, code := m.locate(slot)
	start := len(m.spelled)
	m.spelled = s.block.Subject.Strings.Append(m.spelled, code)
	return m.spelled[start:]
}
