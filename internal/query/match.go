package query

import (
	"slices"

	"github.com/daybook/daybook/internal/bloom"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/value"
	"github.com/daybook/daybook/internal/zone"
)

// A presence is has(name).
type presence struct{ name name }

func (f presence) prune(p *part.Part) verdict {
	key, covered := f.name.key()
	switch {
	case f.name.is("at") || f.name.is("id") || f.name.is("subject") || f.name.is("type"):
		return always
	case f.name.is("key") && !p.HasKeys, covered && !p.Zone().MayHave(key):
		return never
	}
	return maybe
}

func (f presence) bind(w *worker) test {
	var tests []test
	for _, s := range sourcesOf(w.block, f.name) {
		if s.kind == docs || s.kind == above {
			tests = append(tests, newEntryTest(s, func(value.Value) bool { return true }, nil))
		} else {
			tests = append(tests, presenceTest{s.ints})
		}
	}
	return join(tests, always)
}

type presenceTest struct{ ints *column.Ints }

func (t presenceTest) judge(run int) verdict {
	switch span := t.ints.Span(run); span.Count {
	case 0:
		return never
	case span.Rows:
		return always
	}
	return maybe
}

func (t presenceTest) narrow(run int, rows *column.Bitmap) {
	var present column.Bitmap
	presentIn(t.ints, run, &present)
	rows.And(&present)
}

func presentIn(ints *column.Ints, run int, dst *column.Bitmap) {
	var r column.Run
	ints.Load(run, &r)
	r.Present(dst)
}

// A match holds if an operator other than != does, between any value of a name
// and any of some constants.
type match struct {
	name       name
	thresholds thresholds
	holds      func(value.Value) bool
	exact      [][]byte // the only texts that can match, if that is known
	key        zone.Key
	covered    bool
	hashes     [][]uint64 // of each probe, for the Bloom filter
}

// newMatch takes the probes of at as numbers of nanoseconds.
func newMatch(n name, op value.Op, probes []value.Value, holds func(value.Value) bool) *match {
	m := &match{name: n, thresholds: thresholds{op: op, probes: probes}, holds: holds}
	m.key, m.covered = n.key()
	if op != value.Eq {
		return m
	}
	for _, probe := range probes {
		m.hashes = append(m.hashes, bloom.Hashes(m.key, probe))
		if probe.Kind() == value.Text {
			m.exact = append(m.exact, []byte(probe.Text()))
		}
	}
	if len(m.exact) < len(probes) {
		m.exact = nil
	}
	return m
}

func (m *match) prune(p *part.Part) verdict {
	if m.name == atField {
		return judgeBounds(m.thresholds.at(0), p.MinAt, p.MaxAt)
	}
	if !m.covered {
		return min(maybe, presence{m.name}.prune(p))
	}
	for i, probe := range m.thresholds.probes {
		if p.Zone().MayHold(m.key, m.thresholds.op, probe) && (m.hashes == nil || slices.ContainsFunc(m.hashes[i], p.MayHold)) {
			return maybe
		}
	}
	return never
}

func (m *match) bind(w *worker) test {
	var tests []test
	for _, s := range sourcesOf(w.block, m.name) {
		switch s.kind {
		case numbers, times:
			tests = append(tests, newNumberTest(s.ints, &m.thresholds))
		case texts:
			tests = append(tests, newEntryTest(s, m.holds, m.exact))
		case docs, above:
			tests = append(tests, newEntryTest(s, m.holds, nil))
		case inside: // an object matches nothing
		}
	}
	return join(tests, always)
}
