package query

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// An axis numbers one key's values in a block: first the entries of its sources,
// then null, then numbers and buckets as they are met. Two ids may be one group.
type axis struct {
	groups   *aggregate.Groups
	position int
	bucketed bool
	buckets  aggregate.Buckets
	size     int // in the grid

	sources []source
	offsets []int64 // of each source's entries
	null    int64
	grows   bool
	met     []value.Value
	index   map[[2]int64]int64
	recent  [][2]recentID // a power of two of them
	even    recentID      // the first bucket, if the others follow it evenly

	codes   []int32 // by id: the value's code in the groups plus one, or 0
	batch   valueBatch
	waiting []int64 // the ids of the batch

	// The ids of the last rows numbered, or nil and the only one.
	ids  []int64
	only int64
	room *[column.RunRows]int64
}

// A recentID saves a look in the index for the integers [low, low+width) at an exponent.
type recentID struct {
	low, id int64
	width   uint64
	exp     int64
}

func (a *axis) enter(sources []source) {
	a.sources, a.offsets, a.null, a.grows, a.met = sources, a.offsets[:0], 0, false, a.met[:0]
	for _, s := range sources {
		if a.offsets = append(a.offsets, a.null); s.hasEntries() {
			a.null += int64(s.text.Strings.Len())
		} else {
			a.grows = true
		}
	}
	a.codes = append(a.codes[:0], make([]int32, a.null+1)...)
	if a.even = (recentID{}); !a.grows {
		return
	}
	lines := 512
	if s := &sources[0]; s.kind == times && a.bucketed {
		first, last := timeRange(s.ints)
		if a.layEvenly(first, last, s.ints.Rows()) {
			return
		}
		shift := lineShifts[a.buckets.Unit]
		lines = 1 << bits.Len(uint(min(last>>shift-first>>shift, int64(s.ints.Rows()), 8191)))
	}
	a.index, a.recent = map[[2]int64]int64{}, append(a.recent[:0], make([][2]recentID, lines)...)
}

func timeRange(times *column.Ints) (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	for run := range column.Runs(times.Rows()) {
		span := times.Span(run)
		first, last = min(first, span.Min*column.Pow10[span.Exp]), max(last, span.Max*column.Pow10[span.Exp])
	}
	return first, last
}

// layEvenly numbers all of a block's buckets at once, if they are of one length and
// fewer than its rows. A time's id then takes just a division.
func (a *axis) layEvenly(first, last int64, rows int) bool {
	if a.buckets.Unit == calendar.Month || first < math.MinInt64/4 || last > math.MaxInt64/2 {
		return false
	}
	start, end := a.buckets.Around(first)
	width := end - start
	// No change of the clocks may touch them.
	_, change := time.Unix(0, start-width).In(a.buckets.Zone).ZoneBounds()
	if !change.IsZero() && !change.After(time.Unix(0, last+2*width)) || (last-start)/width >= int64(rows) {
		return false
	}
	a.even, a.met = recentID{low: start, width: uint64(width), id: a.null + 1}, slices.Grow(a.met, int((last-start)/width)+1)
	for ; start <= last; start += width {
		a.met = append(a.met, value.Instant(start))
	}
	return true
}

// capacity leaves room to grow, since the grid is laid out again when it changes.
func (a *axis) capacity() int {
	if !a.grows || a.even.width > 0 {
		return int(a.null) + 1 + len(a.met)
	}
	return int(a.null) + 1<<bits.Len(uint(len(a.met)|15))
}

// code returns what the groups call the value with an id.
func (a *axis) code(id int64) int32 {
	if int(id) >= len(a.codes) {
		a.codes = append(a.codes, make([]int32, int(a.null)+1+len(a.met)-len(a.codes))...)
	}
	if a.codes[id] == 0 {
		var v value.Value
		if id > a.null {
			v = a.met[id-a.null-1]
		} else if id < a.null {
			a.batch.reset()
			v = a.spell(id)
		}
		a.codes[id] = a.groups.Code(a.position, v) + 1
	}
	return a.codes[id] - 1
}

// spell adds to the batch the value of an entry, and returns it.
func (a *axis) spell(id int64) value.Value {
	i := len(a.sources) - 1
	for !a.sources[i].hasEntries() || id < a.offsets[i] {
		i--
	}
	a.batch.add(&a.sources[i], id-a.offsets[i])
	last := &a.batch.values[len(a.batch.values)-1]
	*last = a.keyOf(*last)
	return *last
}

func (a *axis) isLarge() bool { return a.null > smallDictionary }

// encodeEntries finds the codes of the last rows numbered, if the entries are so many that batches pay.
func (a *axis) encodeEntries() {
	if !a.isLarge() {
		return
	}
	var codes [aggregate.BatchSize]int32
	for ids := a.ids; len(ids) > 0; {
		a.batch.reset()
		for a.waiting = a.waiting[:0]; len(ids) > 0 && len(a.waiting) < len(codes); ids = ids[1:] {
			if id := ids[0]; id < a.null && a.codes[id] == 0 {
				a.spell(id)
				a.waiting, a.codes[id] = append(a.waiting, id), -1 // so that it waits only once
			}
		}
		a.groups.Codes(a.position, a.batch.values, codes[:])
		for i, id := range a.waiting {
			a.codes[id] = codes[i] + 1
		}
	}
}

func (a *axis) keyOf(v value.Value) value.Value {
	if a.bucketed {
		return a.buckets.Of(v)
	}
	return v
}

// number sets ids, or only, for the n chosen rows of a run.
func (a *axis) number(space *space, run int, rows *column.Bitmap, n int) {
	a.ids, a.only = nil, a.null
	var p pick
	for i := range a.sources {
		if !p.load(a.sources[i].ints, run, rows, n) {
			continue
		}
		if p.n == n {
			if only, ok := a.uniform(i, &p); ok {
				a.only = only
			} else {
				a.ids = a.translate(i, &p, a.room, space)
			}
			return
		}
		if a.ids == nil {
			a.ids = a.room[:n]
			for row := range a.ids {
				a.ids[row] = a.null
			}
		}
		ids, next := a.translate(i, &p, &space.ids, space), 0
		for row := range p.rows.All {
			a.ids[row] = ids[next]
			next++
		}
	}
}

// uniform returns the id of all of a run's values, if its bounds show that they have one.
func (a *axis) uniform(source int, p *pick) (id int64, ok bool) {
	switch s := &a.sources[source]; {
	case s.hasEntries():
		return a.offsets[source] + p.Min, p.Min == p.Max
	case s.kind == times && a.bucketed:
		first := a.bucketOf(p.Min * column.Pow10[p.Exp])
		return first.id, uint64(p.Max*column.Pow10[p.Exp]-first.low) < first.width
	}
	return 0, false
}

func (a *axis) translate(source int, p *pick, dst *[column.RunRows]int64, space *space) []int64 {
	ids := p.gather(dst, &p.Values)
	switch s := &a.sources[source]; {
	case s.hasEntries():
		if offset := a.offsets[source]; offset > 0 {
			for i := range ids {
				ids[i] += offset
			}
		}
	case s.kind == times && a.bucketed:
		if unit := column.Pow10[p.Exp]; !a.splitTimes(ids, p.Span, unit) {
			a.translateTimes(ids, unit)
		}
	default:
		for i, exp := range p.gather(&space.exps, &p.Exps) {
			mant := ids[i]
			recent := &a.recent[uint64(mant)*0x9e3779b97f4a7c15>>55][0]
			if recent.low != mant || recent.exp != exp || recent.width == 0 {
				*recent = recentID{low: mant, width: 1, exp: exp, id: a.intern(mant, exp, a.keyOf(s.number(mant, int(exp))))}
			}
			ids[i] = recent.id
		}
	}
	return ids
}

func (a *axis) intern(mant, exp int64, v value.Value) int64 {
	id, ok := a.index[[2]int64{mant, exp}]
	if !ok {
		a.met = append(a.met, v)
		id = a.null + int64(len(a.met))
		a.index[[2]int64{mant, exp}] = id
	}
	return id
}

// splitTimes numbers the times of a run that lies in two adjacent buckets, if it does.
func (a *axis) splitTimes(times []int64, span column.Span, unit int64) bool {
	first, second := a.bucketOf(span.Min*unit), a.bucketOf(span.Max*unit)
	if first.low+int64(first.width) != second.low {
		return false
	}
	// A bucket starts on a whole second, which every unit divides.
	edge, step := second.low/unit, first.id-second.id
	for i, t := range times {
		times[i] = second.id + (t-edge)>>63&step
	}
	return true
}

// lineShifts makes each line of recent cover a stretch of nanoseconds that is
// shorter than a bucket, so that it seldom meets more than the two that it holds.
var lineShifts = [...]uint{calendar.Minute: 35, calendar.Hour: 41, calendar.Day: 46, calendar.Week: 49, calendar.Month: 51}

func (a *axis) translateTimes(times []int64, unit int64) {
	if even := a.even; even.width > 0 {
		inverse := math.MaxUint64 / even.width
		for i, t := range times {
			// The product is the quotient, or one less.
			since := uint64(t*unit - even.low)
			n, _ := bits.Mul64(since, inverse)
			_, exact := bits.Sub64(since-n*even.width, even.width, 0)
			times[i] = even.id + int64(n+1-exact)
		}
		return
	}
	recent, shift := a.recent, lineShifts[a.buckets.Unit]%64
	for i, t := range times {
		nanos := t * unit
		line := &recent[nanos>>shift&int64(len(recent)-1)]
		way := 0
		if uint64(nanos-line[0].low) >= line[0].width {
			way = 1
		}
		if bucket := &line[way&1]; uint64(nanos-bucket.low) < bucket.width {
			times[i] = bucket.id
		} else {
			times[i] = a.bucketOf(nanos).id
		}
	}
}

func (a *axis) bucketOf(nanos int64) recentID {
	if even := a.even; even.width > 0 {
		n := (nanos - even.low) / int64(even.width)
		return recentID{low: even.low + n*int64(even.width), width: even.width, id: even.id + n}
	}
	line := &a.recent[nanos>>lineShifts[a.buckets.Unit]&int64(len(a.recent)-1)]
	for way := range line {
		if uint64(nanos-line[way].low) < line[way].width {
			return line[way]
		}
	}
	start, end := a.buckets.Around(nanos)
	line[0], line[1] = recentID{low: start, width: uint64(end - start), id: a.intern(start, 0, value.Instant(start))}, line[0]
	return line[0]
}
