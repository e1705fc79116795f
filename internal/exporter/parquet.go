package exporter

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/flat"
)

const (
	batchRows  = 128
	batchBytes = 1 << 20
	// A row group stays in memory until it is whole.
	groupRows  = 128 << 10
	groupBytes = 64 << 20
)

type parquetFile struct {
	out     *parquet.GenericWriter[any] // takes rows of values, having no Go type
	columns *layout
	types   []columnType

	// The batch that waits to be written. Its values borrow from arena.
	rows  []parquet.Row
	arena []byte
	// The row being built, and its next column.
	row  parquet.Row
	next int

	bytesInGroup int
}

func newParquet(out io.Writer, columns *layout) *parquetFile {
	f := &parquetFile{columns: columns, rows: make([]parquet.Row, 0, batchRows)}
	repeating := parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	var schema orderedGroup
	schema.add("id", parquet.String())
	schema.add("subject", parquet.String())
	schema.add("type", repeating)
	schema.add("at", parquet.Timestamp(parquet.Nanosecond))
	schema.add("actor", parquet.Optional(repeating))
	schema.add("key", parquet.Optional(parquet.String()))
	if columns.moves {
		var move orderedGroup
		move.add("from", parquet.String())
		move.add("to", parquet.String())
		move.add("asset", parquet.String())
		move.add("amount", parquet.Int(64))
		schema.add(movesName, parquet.List(move))
	}
	for _, c := range columns.paths {
		f.types = append(f.types, c.columnType())
		schema.add(c.name, parquet.Optional(parquetNode(c)))
	}
	if columns.wholeData {
		schema.add(wholeDataName, parquet.Optional(parquet.JSON()))
	}
	f.out = parquet.NewGenericWriter[any](out, parquet.NewSchema("event", schema),
		parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(64<<10))
	return f
}

func parquetNode(c *column) parquet.Node {
	switch c.columnType() {
	case booleanColumn:
		return parquet.Leaf(parquet.BooleanType)
	case integerColumn:
		return parquet.Int(64)
	case narrowDecimalColumn:
		return parquet.Decimal(c.scale, narrowDigits, parquet.Int64Type)
	case wideDecimalColumn:
		return parquet.Decimal(c.scale, wideDigits, parquet.FixedLenByteArrayType(16))
	case jsonColumn:
		return parquet.JSON()
	default:
		return parquet.String()
	}
}

func (f *parquetFile) encode(event *api.Event) error {
	cells, wholeData, err := f.columns.split(event)
	if err != nil {
		return err
	}
	f.rows = f.rows[:len(f.rows)+1]
	f.row, f.next = f.rows[len(f.rows)-1][:0], 0

	f.required(keep(f, event.ID.String()))
	f.required(keep(f, event.Subject))
	f.required(keep(f, event.Type))
	f.required(parquet.Int64Value(event.At.UnixNano()))
	f.optional(keep(f, event.Actor), event.Actor != "")
	f.optional(keep(f, event.Key), event.Key != "")
	if f.columns.moves {
		f.moves(event.Moves)
	}
	for i, c := range cells {
		if c.kind == flat.Null {
			f.optional(parquet.NullValue(), false)
			continue
		}
		converted, ok := f.convert(c, i)
		if !ok {
			return errChanged
		}
		f.optional(converted, true)
	}
	if f.columns.wholeData {
		f.optional(keep(f, wholeData), wholeData != nil)
	}

	f.rows[len(f.rows)-1] = f.row
	if len(f.rows) == batchRows || len(f.arena) > batchBytes {
		return f.writeBatch()
	}
	return nil
}

// convert returns a cell in the type of the i-th path's column.
func (f *parquetFile) convert(c cell, i int) (parquet.Value, bool) {
	switch f.types[i] {
	case booleanColumn:
		return parquet.BooleanValue(string(c.text) == "true"), c.kind == flat.Bool
	case integerColumn, narrowDecimalColumn:
		units, ok := narrowUnits(c.text, f.columns.paths[i].scale)
		return parquet.Int64Value(units), ok
	case wideDecimalColumn:
		units, ok := wideUnits(c.text, f.columns.paths[i].scale)
		return parquet.FixedLenByteArrayValue(units[:]), ok
	case jsonColumn:
		return keep(f, c.text), c.kind == flat.Nested
	default:
		return keep(f, c.text), true
	}
}

// keep returns a copy of text that lasts until the batch is written.
func keep[T string | []byte](f *parquetFile, text T) parquet.Value {
	start := len(f.arena)
	f.arena = append(f.arena, text...)
	return parquet.ByteArrayValue(f.arena[start:])
}

func (f *parquetFile) required(v parquet.Value) {
	f.row = append(f.row, v.Level(0, 0, f.next))
	f.next++
}

func (f *parquetFile) optional(v parquet.Value, present bool) {
	if present {
		f.row = append(f.row, v.Level(0, 1, f.next))
	} else {
		f.row = append(f.row, parquet.NullValue().Level(0, 0, f.next))
	}
	f.next++
}

// moves fills the four columns of the list, one after another.
func (f *parquetFile) moves(moves []api.Move) {
	for field := range 4 {
		if len(moves) == 0 {
			f.optional(parquet.NullValue(), false)
			continue
		}
		for i, move := range moves {
			v := parquet.Int64Value(move.Amount)
			if names := [...]string{move.From, move.To, move.Asset}; field < len(names) {
				v = keep(f, names[field])
			}
			f.row = append(f.row, v.Level(min(i, 1), 1, f.next))
		}
		f.next++
	}
}

func (f *parquetFile) writeBatch() error {
	if _, err := f.out.WriteRows(f.rows); err != nil {
		return err
	}
	f.bytesInGroup += len(f.arena) + 8*len(f.rows)*f.next
	f.rows, f.arena = f.rows[:0], f.arena[:0]
	if f.bytesInGroup < groupBytes {
		return nil
	}
	f.bytesInGroup = 0
	return f.out.Flush()
}

func (f *parquetFile) finish() error {
	if err := f.writeBatch(); err != nil {
		return err
	}
	return f.out.Close()
}

// An orderedGroup keeps its fields in the order given, where a [parquet.Group] sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g *orderedGroup) add(name string, node parquet.Node) {
	g.fields = append(g.fields, parquet.Group{name: node}.Fields()...)
}

func (g orderedGroup) Fields() []parquet.Field { return slices.Clip(g.fields) }
