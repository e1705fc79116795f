package query

import (
	"slices"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/value"
)

// smallDictionary is the most entries that are all tested before any row is.
const smallDictionary = 256

// An entryTest passes the rows whose entry gives a value that holds. It tests an
// entry when a row first needs it.
type entryTest struct {
	source
	holds    func(value.Value) bool
	exact    [][]byte
	verdicts []verdict // by code
	entry    []byte
	values   []value.Value
	found    []int
}

// newEntryTest takes the only texts that can pass, if they are known. Where it
// can, it turns the test into one of codes alone.
func newEntryTest(s source, holds func(value.Value) bool, exact [][]byte) test {
	if len(exact) > fewIntervals {
		exact = nil
	}
	t := &entryTest{source: s, holds: holds, exact: exact}
	switch size := s.text.Strings.Len(); {
	case exact != nil && s.text.Distinct:
		t.find(0, size)
		slices.Sort(t.found)
	case size <= smallDictionary:
		for code := range size {
			if t.passes(int64(code)) {
				t.found = append(t.found, code)
			}
		}
	default:
		return t
	}
	var intervals []interval
	for _, code := range t.found {
		if last := len(intervals) - 1; last >= 0 && intervals[last].high+1 >= int64(code) {
			intervals[last].high = int64(code)
		} else {
			intervals = append(intervals, interval{int64(code), int64(code)})
		}
	}
	switch {
	case len(intervals) == 0:
		return never
	case len(intervals) > fewIntervals:
		return t
	}
	return &intervalTest{ints: s.ints, intervals: intervals}
}

func (t *entryTest) find(from, to int) {
	t.found = t.found[:0]
	for _, text := range t.exact {
		t.found = t.text.Strings.Find(t.found, text, from, to)
	}
}

func (t *entryTest) accepts(entry []byte) bool {
	if t.kind == texts {
		return t.holds(value.Borrow(entry))
	}
	t.values = t.appendEntry(t.values[:0], entry)
	return slices.ContainsFunc(t.values, t.holds)
}

func (t *entryTest) read(code int64) bool {
	t.entry = t.text.Strings.Append(t.entry[:0], int(code))
	return t.accepts(t.entry)
}

func (t *entryTest) passes(code int64) bool {
	if t.verdicts == nil {
		t.verdicts = make([]verdict, t.text.Strings.Len())
	}
	if t.verdicts[code] == maybe {
		if t.verdicts[code] = never; t.read(code) {
			t.verdicts[code] = always
		}
	}
	return t.verdicts[code] == always
}

func (t *entryTest) judge(run int) verdict { return min(maybe, presenceTest{t.ints}.judge(run)) }

func (t *entryTest) narrow(run int, rows *column.Bitmap) {
	var r column.Run
	t.ints.Load(run, &r)
	var places column.Bitmap
	switch wanted := rows.Count(); {
	case r.CountsUp() && (wanted <= fewRows || t.exact == nil && 2*wanted < r.Rows):
		narrowEach(&r, rows, func(i int) bool { return t.read(r.Min + int64(i)) })
		return
	case r.CountsUp():
		t.matchInOrder(int(r.Min), int(r.Max)+1, &places)
	case t.exact != nil && wanted > fewRows:
		t.find(int(r.Min), int(r.Max)+1)
		for _, code := range t.found {
			var more column.Bitmap
			r.Between(&more, int64(code), int64(code))
			places.Or(&more)
		}
	case 4*wanted < r.Rows:
		narrowEach(&r, rows, func(i int) bool { return t.passes(r.Values.At(i)) })
		return
	default:
		t.matchCodes(&r, &places)
	}
	r.ToRows(&places)
	rows.And(&places)
}

// matchInOrder is for a run in which each row has an entry of its own.
func (t *entryTest) matchInOrder(from, to int, places *column.Bitmap) {
	if t.exact != nil {
		t.find(from, to)
		for _, code := range t.found {
			places.Set(code - from)
		}
		return
	}
	t.text.Strings.Each(from, to, func(code int, entry []byte) bool {
		if t.accepts(entry) {
			places.Set(code - from)
		}
		return true
	})
}

func (t *entryTest) matchCodes(r *column.Run, places *column.Bitmap) {
	var codes [column.RunRows]int64
	r.Values.Unpack(codes[:r.Count])
	t.passes(codes[0])
	verdicts := t.verdicts
	for i, code := range codes[:r.Count] {
		if verdicts[code] == maybe {
			t.passes(code)
		}
		places[i/64] |= uint64(verdicts[code]+1) >> 1 << (i % 64)
	}
}
