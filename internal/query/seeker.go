package query

import (
	"context"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/lookup"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// seek answers a query that is just one equality from the indexes in memory, which
// takes less time than compiling a scan. It reports false if they do not suffice.
func seek(ctx context.Context, s *snapshot.Snapshot, q api.Query, yield func(api.Event, error) bool) bool {
	if q.Where == "" || q.Limit < 0 || q != (api.Query{Where: q.Where, List: api.List{Newest: q.Newest, Limit: q.Limit}}) {
		return false
	}
	root, err := expr.Parse(q.Where)
	if err != nil || ctx.Err() != nil {
		return false
	}
	name, op, constants, ok := shapeOf(root)
	if !ok || !name.isSought(op) || len(constants) != 1 || constants[0].Kind != expr.Literal {
		return false
	}
	probe := constants[0].Value
	if probe.Kind() != value.Text && probe.Kind() != value.Number {
		return false
	}
	d := desks.Get().(*desk)
	defer desks.Put(d)
	defer d.tidy()
	err = pages.Guard(func() {
		if ok = d.collect(s.Parts(), name, probe); ok {
			d.refs = d.confirm(d.refs, probe)
			d.arrange(s, q.Newest, q.Limit)
			d.events = d.AppendEvents(d.events, s.Brand, d.refs, "")
		}
	})
	// The scan will meet any damage again, and report it.
	if d.forget(); err != nil || !ok {
		return false
	}
	for i := 0; i < len(d.events) && yield(d.events[i], nil); i++ {
	}
	return true
}

// A seeker is the scratch space of seek.
type seeker struct {
	leads      []lead
	candidates []candidate
	sources    []source
	rows       []int
	check      slot
	hints      pages.Hints
}

// A lead is what one part's index has under a hash.
type lead struct {
	part   *part.Part
	table  *lookup.Table
	bucket lookup.Bucket
}

type candidate struct {
	block   *block.Block
	row     int
	sources []source
}

// collect finds the candidates, if they are few and every part has an index or is ruled out.
func (k *seeker) collect(parts []*part.Part, n name, probe value.Value) bool {
	key, _ := n.key()
	hash := value.Hash(probe)
	var pruner *match
	for _, p := range parts {
		if table := p.Lookups.Find(uint64(key), n.text).Table(); table != nil {
			k.leads = append(k.leads, lead{p, table, table.Bucket(hash)})
			continue
		}
		if pruner == nil {
			pruner = newMatch(n, value.Eq, []value.Value{probe}, nil)
		}
		if pruner.prune(p) != never {
			return false
		}
	}
	for _, l := range k.leads {
		if len(k.candidates)+len(l.bucket) > 2*chunkSize {
			return false
		}
		if k.rows = l.bucket.AppendRows(k.rows[:0], hash); len(k.rows) == 0 {
			continue
		}
		b, err := l.part.Block()
		if err != nil {
			return false
		}
		k.addRows(b, l.table, n)
	}
	return true
}

func (k *seeker) addRows(b *block.Block, table *lookup.Table, n name) {
	first := len(k.sources)
	if n.field {
		k.sources = append(k.sources, sourcesOf(b, n)...)
	} else {
		for _, i := range table.Columns {
			s, _ := dataSource(b, i, n.text)
			k.sources = append(k.sources, s)
		}
	}
	slices.Sort(k.rows)
	for _, row := range slices.Compact(k.rows) {
		k.candidates = append(k.candidates, candidate{b, row, k.sources[first:]})
		k.sources[first].ints.HintEntry(&k.hints, row)
	}
}

// confirm appends the candidates that do have the value. It takes them through
// each step together, so that their waits for memory overlap.
func (k *seeker) confirm(dst []snapshot.Ref, probe value.Value) []snapshot.Ref {
	k.hints.Flush()
	for _, c := range k.candidates {
		c.sources[0].ints.Hint(&k.hints, c.row)
	}
	k.hints.Flush()
	for _, c := range k.candidates {
		if s := &c.sources[0]; s.hasEntries() {
			s.text.HintString(&k.hints, c.row)
		}
	}
	k.hints.Flush()
	equal := func(v value.Value) bool { return value.Holds(value.Eq, v, probe) }
	for _, c := range k.candidates {
		if k.check.sources = c.sources; slices.ContainsFunc(k.check.valuesAt(c.row), equal) {
			dst = append(dst, snapshot.Ref{Block: c.block, Row: c.row})
		}
	}
	return dst
}

func (k *seeker) forget() {
	clear(k.leads)
	clear(k.candidates)
	clear(k.sources)
	k.leads, k.candidates, k.sources, k.check.sources = k.leads[:0], k.candidates[:0], k.sources[:0], nil
}
