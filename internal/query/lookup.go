package query

import (
	"slices"
	"sync"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/lookup"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/value"
)

// Rough costs in nanoseconds: of searching a dictionary for each entry, and of
// indexing each entry, value and run.
const searchCost, entryPrice, valuePrice, runPrice = 2, 40, 10, 1000

// rarity is how many rows a scan passes while an index finds one.
const rarity = 512

// A sought is an equality on a column that has no index on disk. It earns one in memory.
type sought struct{ *match }

func (n name) isSought(op value.Op) bool { return op == value.Eq && (!n.field || n.is("actor")) }

func fewIn(p *part.Part) int { return p.Rows/rarity + chunkSize }

// candidates returns, in order, the rows that may match, if there is an index and they are few.
func (f sought) candidates(p *part.Part) (rows []int, ok bool) {
	table := p.Lookups.Find(uint64(f.key), f.name.text).Table()
	if table == nil {
		return nil, false
	}
	for _, probe := range f.thresholds.probes {
		hash := value.Hash(probe)
		bucket := table.Bucket(hash)
		if len(rows)+len(bucket) > fewIn(p) {
			return nil, false
		}
		rows = bucket.AppendRows(rows, hash)
	}
	slices.Sort(rows)
	return rows, true
}

func (f sought) prune(p *part.Part) verdict {
	if rows, ok := f.candidates(p); ok && len(rows) == 0 {
		return never
	}
	return f.match.prune(p)
}

func (f sought) bind(w *worker) test {
	sources := sourcesOf(w.block, f.name)
	if rows, ok := f.candidates(w.part); ok {
		check := slot{block: w.block, sources: sources}
		return &rowList{rows: slices.DeleteFunc(rows, func(row int) bool {
			return !slices.ContainsFunc(check.valuesAt(row), f.holds)
		})}
	}
	t, account := f.match.bind(w), w.part.Lookups.Open(uint64(f.key), f.name.text)
	if len(sources) == 0 || account.Table() != nil {
		return t
	}
	entries := 0
	for _, s := range sources {
		if s.hasEntries() {
			entries += s.text.Strings.Len()
		}
	}
	account.Spend(searchCost * entries)
	// Counting the values reads every run's entry, so it waits until the rest is paid.
	price := entryPrice*entries + runPrice*len(sources)*column.Runs(w.block.Rows)
	if account.Spent() >= price {
		if values := countValues(sources); account.Claim(price+valuePrice*values, values) {
			buildIndex(account, sources)
		}
	}
	if _, settled := t.(verdict); settled {
		return t
	}
	return meteredTest{t, account}
}

func countValues(sources []source) (n int) {
	for _, s := range sources {
		for run := range column.Runs(s.ints.Rows()) {
			n += s.ints.Span(run).Count
		}
	}
	return n
}

// A meteredTest notes the work that an index would have saved.
type meteredTest struct {
	test
	account *lookup.Column
}

func (t meteredTest) narrow(run int, rows *column.Bitmap) {
	before := rows.Count()
	if t.test.narrow(run, rows); rarity*rows.Count() < before {
		t.account.Spend(before / 4)
	}
}

// An indexer is the scratch space for building an index.
type indexer struct {
	entries []lookup.Entry
	hashes  []uint64 // by code
	text    []byte
	values  []value.Value
}

var indexers = sync.Pool{New: func() any { return new(indexer) }}

func buildIndex(account *lookup.Column, sources []source) {
	x := indexers.Get().(*indexer)
	defer indexers.Put(x)
	x.entries = slices.Grow(x.entries[:0], min(countValues(sources), lookup.MaxEntries))
	columns := make([]int, len(sources))
	for i := range sources {
		columns[i] = sources[i].column
		if x.add(&sources[i]); len(x.entries) > lookup.MaxEntries {
			return
		}
	}
	account.Build(x.entries, columns)
}

func (x *indexer) add(s *source) {
	if s.kind == texts {
		x.hashes = slices.Grow(x.hashes[:0], s.text.Strings.Len())
		s.text.Strings.Each(0, s.text.Strings.Len(), func(_ int, text []byte) bool {
			x.hashes = append(x.hashes, value.Hash(value.Borrow(text)))
			return true
		})
	}
	var r column.Run
	var present column.Bitmap
	for run := 0; s.kind != inside && run < column.Runs(s.ints.Rows()); run++ {
		s.ints.Load(run, &r)
		r.Present(&present)
		place := 0
		for row := range present.All {
			if len(x.entries) > lookup.MaxEntries {
				return
			}
			switch row, n := run*column.RunRows+row, r.Values.At(place); s.kind {
			case texts:
				x.entries = append(x.entries, lookup.NewEntry(x.hashes[n], row))
			case numbers:
				x.entries = append(x.entries, lookup.NewEntry(value.Hash(s.number(n, int(r.Exps.At(place)))), row))
			default:
				x.text = s.text.Strings.Append(x.text[:0], int(n))
				x.values = s.appendEntry(x.values[:0], x.text)
				for _, v := range x.values {
					x.entries = append(x.entries, lookup.NewEntry(value.Hash(v), row))
				}
			}
			place++
		}
	}
}
