package exporter

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/daybook/daybook/internal/flat"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// groupTask is a row group, which stays in memory until it is whole.
var groupTask = taskSize{rows: 128 << 10, bytes: 64 << 20}

func (j job) writeParquet(w io.Writer, columns *layout) (int64, error) {
	// The writer takes columns of values, having no Go type.
	file := parquet.NewGenericWriter[any](w, schemaOf(columns), parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}),
		parquet.PageBufferSize(64<<10), parquet.WriteBufferSize(256<<10))
	events, err := j.run(groupTask, firstPath+len(columns.paths), func() worker {
		return &parquetWorker{sheet: sheet{layout: columns, brand: j.Brand}, group: file.BeginRowGroup()}
	})
	if err != nil {
		return events, err
	}
	return events, file.Close()
}

func schemaOf(columns *layout) *parquet.Schema {
	repeating := parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	var schema orderedGroup
	schema.add("id", parquet.Encoded(parquet.String(), &parquet.DeltaByteArray))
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
		schema.add(c.name, parquet.Optional(parquetNode(c)))
	}
	if columns.wholeData {
		schema.add(wholeDataName, parquet.Optional(parquet.JSON()))
	}
	return parquet.NewSchema("event", schema)
}

func parquetNode(c *pathColumn) parquet.Node {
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

type parquetWorker struct {
	sheet
	group *parquet.ConcurrentRowGroupWriter
	// The values of one column, which borrow from the sheet and from spelled.
	values  []parquet.Value
	spelled []byte
}

func (w *parquetWorker) add(s *stretch) error {
	err, writers := w.fill(s), w.group.ColumnWriters()
	write := func() {
		if err == nil {
			_, err = writers[0].WriteRowValues(w.values)
		}
		writers, w.values, w.spelled = writers[1:], w.values[:0], w.spelled[:0]
	}
	for c := 0; c < w.width() && err == nil; c++ {
		w.convert(c)
		write()
		for field := 0; field < 4 && c == keyColumn && w.moves; field++ {
			w.convertMoves(s, field)
			write()
		}
	}
	return err
}

func (w *parquetWorker) finish() error { return w.group.Flush() }

func (w *parquetWorker) deliver() error {
	_, err := w.group.Commit()
	return err
}

// convert lists the cells of a column as values of its type.
func (w *parquetWorker) convert(c int) {
	kind, scale, level := textColumn, 0, 0
	if c >= actorColumn {
		level = 1 // of an optional value
	}
	if c >= firstPath && c-firstPath < len(w.paths) {
		kind, scale = w.paths[c-firstPath].columnType(), w.paths[c-firstPath].scale
	}
	w.values = slices.Grow(w.values, w.height)[:w.height]
	clear(w.values)
	for slot := range w.values {
		var v parquet.Value
		switch cell, start := w.cell(c, slot), len(w.spelled); {
		case cell.kind == flat.Null:
			continue
		case c == atColumn:
			v = parquet.Int64Value(cell.number)
		case kind == booleanColumn:
			v = parquet.BooleanValue(string(w.text(cell)) == "true")
		case kind == integerColumn || kind == narrowDecimalColumn:
			v = parquet.Int64Value(narrowUnits(w.number(cell), scale))
		case kind == wideDecimalColumn:
			w.spelled = appendWideUnits(w.spelled, w.number(cell), scale)
			v = parquet.FixedLenByteArrayValue(w.spelled[start:])
		case cell.isDecimal:
			w.spelled = value.AppendDecimal(w.spelled, cell.number, int(cell.size))
			v = parquet.ByteArrayValue(w.spelled[start:])
		default:
			v = parquet.ByteArrayValue(w.text(cell))
		}
		if w.values[slot] = v; level > 0 {
			w.values[slot] = v.Level(0, level, 0) // which is slow to copy
		}
	}
}

// convertMoves lists one of the four columns of the moves.
func (w *parquetWorker) convertMoves(s *stretch, field int) {
	for slot := range s.rows {
		moves := w.rows.Moves(s.block, s.row(slot))
		if len(moves) == 0 {
			w.values = append(w.values, parquet.NullValue())
		}
		for repeated := 0; len(moves) > 0; repeated = 1 {
			var move row.Move
			move, moves = moves.Next()
			v := parquet.Int64Value(move.Amount)
			if names, start := [...][]byte{move.From, move.To, move.Asset}, len(w.spelled); field < len(names) {
				w.spelled = append(w.spelled, names[field]...)
				v = parquet.ByteArrayValue(w.spelled[start:])
			}
			w.values = append(w.values, v.Level(repeated, 1, 0))
		}
	}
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
