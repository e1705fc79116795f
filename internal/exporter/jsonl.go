package exporter

import (
	"bufio"
	"io"
	"iter"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
)

func appendLine(dst []byte, event *api.Event) []byte {
	return append(row.AppendEventJSON(dst, event), '\n')
}

func copyLines(w io.Writer, events iter.Seq2[api.Event, error]) (written int64, err error) {
	out := bufio.NewWriterSize(w, 256<<10)
	var event api.Event
	for event, err = range events {
		if err == nil {
			_, err = out.Write(appendLine(out.AvailableBuffer(), &event))
		}
		if err != nil {
			return written, err
		}
		written++
	}
	return written, out.Flush()
}

func (j job) writeLines(w io.Writer) (int64, error) {
	return j.run(textTask, 0, func() worker { return &linesWorker{textWorker: textWorker{out: w}, brand: j.Brand} })
}

// textTask is small enough that a worker's text stays in its core's cache.
var textTask = taskSize{rows: 2048, bytes: 1 << 20}

// A textWorker writes what it has made of a task in one piece.
type textWorker struct {
	out    io.Writer
	buffer []byte
}

func (*textWorker) finish() error { return nil }

func (w *textWorker) deliver() error {
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

type linesWorker struct {
	textWorker
	brand  id.Brand
	reader snapshot.Reader
	refs   []snapshot.Ref
	events []api.Event
}

func (w *linesWorker) add(s *stretch) error {
	const together = 128
	for from := 0; from < len(s.rows); from += together {
		w.refs = w.refs[:0]
		for slot := from; slot < min(from+together, len(s.rows)); slot++ {
			w.refs = append(w.refs, snapshot.Ref{Block: s.block, Row: s.row(slot)})
		}
		w.events = w.reader.AppendEvents(w.events[:0], w.brand, w.refs, "")
		for i := range w.events {
			w.buffer = appendLine(w.buffer, &w.events[i])
		}
	}
	return nil
}
