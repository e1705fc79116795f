package stages

import (
	"math/bits"

	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/fold"
)

// isPlain reports whether all that the program reads of the source's data is numbers.
func (s *source) isPlain() bool {
	return s.others == nil && bits.OnesCount32(uint32(s.numbers)) == len(s.direct)
}

// commutes reports whether total can stand for the fold.
func (c *census) commutes(program *fold.Program) bool {
	for i := range c.sources {
		if !c.sources[i].isPlain() {
			return false
		}
	}
	return program.Commutes
}

// totalChunk folds the subjects of a program that only counts and adds. The events
// need no order, so they go straight from the columns, or their summaries, to the State.
func (w *walker) totalChunk(c chunk, visit func(state *fold.State, postdated bool)) {
	first := w.sources[c.source].slot
	for head := first + c.from; head < first+c.to; head++ {
		if w.follows(head) {
			continue
		}
		w.state.Reset(w.now)
		postdated := false
		for slot := uint32(head); slot != 0; slot = w.next[slot] {
			if s, code := w.locate(slot); s.summary != nil {
				s.summary.addTo(w.state, code)
			} else {
				postdated = w.total(s, code) || postdated
			}
		}
		if w.state.Settle() {
			visit(w.state, postdated)
		}
	}
}

func (w *walker) total(s *source, code int) (postdated bool) {
	state, timed := w.state, s.MaxAt > min(w.now, w.asOf)
	for i, end := int(s.starts.At(code)), int(s.starts.At(code+1)); i < end; i++ {
		row := uint32(s.rows.At(i))
		if int(row) >= s.visible {
			break
		}
		r, place := &s.runs[row/column.RunRows], int(row%column.RunRows)
		if timed {
			at := r.atOf(place)
			if at > w.asOf {
				continue
			}
			postdated = postdated || at > w.now
		}
		kind := s.types[r.kind.At(place)]
		state.Count(kind, 1)
		for rest := r.dataOf(uint16(place)); rest != 0; rest &= rest - 1 {
			d := bits.TrailingZeros32(uint32(rest))
			state.Add(kind, r.values[d].number(r.rank(d, uint16(place))))
		}
	}
	return postdated
}
