package query

import (
	"math"
	"math/bits"

	"github.com/daybook/daybook/internal/column"
)

// A mixedInterval is what passes at one exponent: low, and the span integers after it.
type mixedInterval struct {
	exp, low int64
	span     uint64
	some     uint64 // 1, or 0 if nothing passes
}

const (
	// The exponents of a run are passed over as vectors, up to mostPasses of them,
	// while more than one in passWorth of its numbers is undecided.
	mostPasses, passWorth = 4, 16
	// mostSkipped bounds the search for the least exponent that the mantissas' bounds do not decide.
	mostSkipped = 32
)

// narrowMixed is for runs in which each number has its own exponent, as full-precision floats do.
func (t *intervalTest) narrowMixed(r *column.Run, rows *column.Bitmap) {
	if t.thresholds.several() || rows.Count() <= fewRows {
		narrowEach(r, rows, func(i int) bool { return contains(t.at(int(r.Exps.At(i))), r.Values.At(i)) })
		return
	}
	if t.byExp == nil {
		t.byExp = new([64]mixedInterval)
		for i := range t.byExp {
			t.byExp[i].exp = math.MinInt64
		}
	}
	exp, lowest := int64(r.Exp), t.mixedAt(int64(r.Exp)).judge(r)
	for lowest != maybe && exp < int64(r.Exp)+mostSkipped && t.mixedAt(exp).judge(r) == lowest {
		exp++
	}
	var places, undecided, same, hits column.Bitmap
	exps := column.Run{Span: column.Span{Count: r.Count, Min: int64(r.Exp), Max: math.MaxInt32}, Values: r.Exps}
	if exps.Between(&undecided, exp, math.MaxInt32); lowest == always {
		places.Fill(r.Count)
		places.AndNot(&undecided)
	}
	for last := exp + mostPasses; exp < last && passWorth*undecided.Count() > r.Count; exp++ {
		exps.Between(&same, exp, exp)
		if in := t.mixedAt(exp); in.some != 0 && !same.Empty() {
			r.Between(&hits, in.low, in.high())
			hits.And(&same)
			places.Or(&hits)
		}
		undecided.AndNot(&same)
	}
	t.decideEach(r, &undecided, &hits)
	places.Or(&hits)
	r.ToRows(&places)
	rows.And(&places)
}

func (t *intervalTest) mixedAt(exp int64) *mixedInterval {
	in := &t.byExp[exp&63]
	if in.exp != exp {
		t.learn(in, exp)
	}
	return in
}

func (t *intervalTest) learn(in *mixedInterval, exp int64) {
	*in = mixedInterval{exp: exp}
	for _, only := range t.at(int(exp)) {
		*in = mixedInterval{exp, only.low, uint64(only.high - only.low), 1}
	}
}

func (in *mixedInterval) high() int64 { return in.low + int64(in.span) }

// judge tells whether a run's numbers pass, if they have the interval's exponent.
func (in *mixedInterval) judge(r *column.Run) verdict {
	if in.some == 0 {
		return never
	}
	return judgeBounds([]interval{{in.low, in.high()}}, r.Min, r.Max)
}

// decideEach sets in hits just those of some places whose numbers pass.
func (t *intervalTest) decideEach(r *column.Run, places, hits *column.Bitmap) {
	*hits = column.Bitmap{}
	n := places.Count()
	if n == 0 {
		return
	}
	first, second := rooms.Get().(*[column.RunRows]int64), rooms.Get().(*[column.RunRows]int64)
	defer rooms.Put(first)
	defer rooms.Put(second)
	mants := r.Values.Gather(first, places, n, r.Count)
	for i, exp := range r.Exps.Gather(second, places, n, r.Count) {
		in := t.mixedAt(exp)
		_, outside := bits.Sub64(in.span, uint64(mants[i]-in.low), 0)
		hits[i/64] |= (in.some &^ outside) << (i % 64)
	}
	hits.Spread(places)
}
