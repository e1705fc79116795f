package query

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// Fields lists the data paths and the event types, each by name.
func Fields(ctx context.Context, s *snapshot.Snapshot) (api.Fields, error) {
	c, err := takeCensus(ctx, s, true)
	if err != nil {
		return api.Fields{}, err
	}
	fields := api.Fields{Paths: make([]api.Field, 0, len(c.paths)), Types: []api.TypeCount{}}
	for path, stat := range c.paths {
		field := api.Field{Path: path, Count: stat.count}
		for bit, kind := range kindNames {
			if stat.kinds>>bit&1 != 0 {
				field.Kinds = append(field.Kinds, kind)
			}
		}
		if stat.Min.Kind() != value.None {
			field.Min, field.Max = stat.Min.AppendJSON(nil), stat.Max.AppendJSON(nil)
		}
		fields.Paths = append(fields.Paths, field)
	}
	slices.SortFunc(fields.Paths, func(a, b api.Field) int { return cmp.Compare(a.Path, b.Path) })
	for _, kind := range slices.Sorted(maps.Keys(c.types)) {
		t := c.types[kind]
		fields.Types = append(fields.Types, api.TypeCount{Type: kind, Count: t.count, First: calendar.Time(t.first), Last: calendar.Time(t.last)})
	}
	return fields, nil
}

var kindNames = [...]string{"number", "text", "boolean", "object", "array", "null"}

const (
	numberKind uint8 = 1 << iota
	textKind
	booleanKind
	objectKind
	arrayKind
	nullKind
)

var kindOfTag = [...]uint8{
	doc.Null: nullKind, doc.False: booleanKind, doc.True: booleanKind, doc.Integer: numberKind, doc.Decimal: numberKind,
	doc.Big: numberKind, doc.Text: textKind, doc.Array: arrayKind, doc.Nested: objectKind,
}

// longestPath is where a listed path is cut, or a long key with many children would be listed once for each.
const longestPath = 1024

// A census is the paths and types of the blocks that one worker has counted.
type census struct {
	detailed bool // with ranges and times
	paths    map[string]*pathStat
	types    map[string]typeStat
	event    int64 // numbers the rows walked, from 1
	row      int
	path     []byte
}

type pathStat struct {
	aggregate.Range
	count   int64
	counted int64 // the last event in count
	// The rows of the present run that columns have counted already.
	present *column.Bitmap
	kinds   uint8
}

type typeStat struct{ count, first, last int64 }

func takeCensus(ctx context.Context, s *snapshot.Snapshot, detailed bool) (*census, error) {
	parts, all := s.Parts(), make([]census, cores())
	for i := range all {
		all[i] = census{detailed: detailed, paths: map[string]*pathStat{}, types: map[string]typeStat{}}
	}
	var c crew
	var taken atomic.Int64
	err := c.run(ctx, min(len(all), len(parts)), func(member int) error {
		if member == 0 && s.Events() > column.RunRows {
			c.recruit()
		}
		for i := taken.Add(1); int(i) <= len(parts) && c.proceed(member); i = taken.Add(1) {
			b, err := parts[i-1].Block()
			if err != nil {
				return err
			}
			all[member].addTypes(b)
			all[member].addPaths(b)
		}
		return nil
	})
	for i := 1; i < len(all) && err == nil; i++ {
		all[0].merge(&all[i])
	}
	return &all[0], err
}

func (c *census) merge(other *census) {
	for path, from := range other.paths {
		into := c.paths[path]
		if into == nil {
			c.paths[path] = from
			continue
		}
		into.count, into.kinds = into.count+from.count, into.kinds|from.kinds
		into.Add(from.Min)
		into.Add(from.Max)
	}
	for kind, stat := range other.types {
		c.addType(kind, stat)
	}
}

func (c *census) addType(kind string, stat typeStat) {
	if known, ok := c.types[kind]; ok {
		stat = typeStat{known.count + stat.count, min(known.first, stat.first), max(known.last, stat.last)}
	}
	c.types[kind] = stat
}

func (c *census) addTypes(b *block.Block) {
	stats := slices.Repeat([]typeStat{{first: math.MaxInt64, last: math.MinInt64}}, b.Type.Strings.Len())
	var r column.Run
	var codes, times [column.RunRows]int64
	for run := 0; c.detailed && run < column.Runs(b.Rows); run++ {
		b.Type.Codes.Load(run, &r)
		r.Values.Unpack(codes[:r.Rows])
		b.At.Load(run, &r)
		r.Values.Unpack(times[:r.Rows])
		for i, code := range codes[:r.Rows] {
			stat, at := &stats[code], times[i]*column.Pow10[r.Exp]
			*stat = typeStat{stat.count + 1, min(stat.first, at), max(stat.last, at)}
		}
	}
	b.Type.Strings.Each(0, len(stats), func(code int, kind []byte) bool {
		c.addType(string(kind), stats[code])
		return true
	})
}

func (c *census) stat(path []byte) *pathStat {
	stat := c.paths[string(path)]
	if stat == nil {
		stat = new(pathStat)
		c.paths[string(path)] = stat
	}
	return stat
}

// addPaths counts the paths that have columns by their presence, and walks the rest row by row.
func (c *census) addPaths(b *block.Block) {
	marks := make([][]*pathStat, len(b.Columns)) // the paths that a row with the column has
	var marked []*pathStat
	var nested []*block.Column
	for i := range b.Columns {
		col := &b.Columns[i]
		for path := range col.Objects {
			stat := c.stat([]byte(path))
			stat.kinds |= objectKind
			marks[i] = append(marks[i], stat)
		}
		if col.Kind == block.Rest || c.describe(col) {
			nested = append(nested, col)
		}
		if col.Kind != block.Rest {
			marks[i] = append(marks[i], c.stat([]byte(col.Path)))
		}
		for _, stat := range marks[i] {
			if stat.present == nil {
				stat.present, marked = new(column.Bitmap), append(marked, stat)
			}
		}
	}
	var present column.Bitmap
	for run := range column.Runs(b.Rows) {
		for i, stats := range marks {
			presentIn(&b.Columns[i].Codes, run, &present)
			for _, stat := range stats {
				stat.present.Or(&present)
			}
		}
		c.walkRun(nested, run)
		for _, stat := range marked {
			stat.count += int64(stat.present.Count())
			*stat.present = column.Bitmap{}
		}
	}
	for _, stat := range marked {
		stat.present = nil
	}
}

// describe notes a column's kinds and range, and reports whether it holds arrays.
func (c *census) describe(col *block.Column) (arrays bool) {
	stat := c.stat([]byte(col.Path))
	switch col.Kind {
	case block.Numbers:
		stat.kinds |= numberKind
		for run := 0; c.detailed && run < column.Runs(col.Codes.Rows()); run++ {
			if col.Codes.Span(run).Count > 0 {
				least, greatest := col.Codes.Extremes(run)
				stat.Add(least)
				stat.Add(greatest)
			}
		}
	case block.Texts:
		stat.kinds |= textKind
		col.Strings.Each(0, col.Strings.Len(), func(_ int, text []byte) bool {
			stat.Add(value.Borrow(text))
			return c.detailed
		})
	default:
		col.Strings.Each(0, col.Strings.Len(), func(_ int, entry []byte) bool {
			stat.note(entry)
			arrays = doc.Value(entry).Tag() == doc.Array
			return !arrays
		})
	}
	return arrays
}

func (s *pathStat) note(v doc.Value) {
	kind := kindOfTag[v.Tag()]
	if s.kinds |= kind; kind&(numberKind|textKind) != 0 {
		s.Add(v.Scalar())
	}
}

// walkRun takes all of a row's columns together, so that a path in several of them counts once.
func (c *census) walkRun(columns []*block.Column, run int) {
	if len(columns) == 0 {
		return
	}
	byRow := make([][]*block.Column, column.RunRows)
	var present column.Bitmap
	for _, col := range columns {
		presentIn(&col.Codes, run, &present)
		for row := range present.All {
			byRow[row] = append(byRow[row], col)
		}
	}
	var entry []byte
	for row, columns := range byRow {
		c.event, c.row = c.event+1, row
		for _, col := range columns {
			entry, c.path = col.Append(entry[:0], run*column.RunRows+row), append(c.path[:0], col.Path...)
			if col.Top {
				c.walkMembers(doc.Value(entry).Object())
			} else {
				c.walk(c.stat(c.path), entry)
			}
		}
	}
}

func (c *census) walk(stat *pathStat, v doc.Value) {
	if stat.note(v); stat.counted != c.event && (stat.present == nil || !stat.present.Has(c.row)) {
		stat.count, stat.counted = stat.count+1, c.event
	}
	switch v.Tag() {
	case doc.Nested:
		if len(c.path) < longestPath {
			c.path = append(c.path, '.')
			c.walkMembers(v.Object())
			c.path = c.path[:len(c.path)-1]
		}
	case doc.Array:
		for items := v.Items(); len(items) > 0; {
			v, items = items.Next()
			c.walk(stat, v)
		}
	default:
	}
}

func (c *census) walkMembers(members doc.Object) {
	for prefix := len(c.path); len(members) > 0; c.path = c.path[:prefix] {
		key, v, rest := members.Next()
		members = rest
		if c.path = append(c.path, key...); len(c.path) > longestPath {
			c.walk(c.stat([]byte(strings.ToValidUTF8(string(c.path[:longestPath]), "")+"…")), v)
		} else {
			c.walk(c.stat(c.path), v)
		}
	}
}
