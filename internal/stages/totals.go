package stages

import (
	"math/bits"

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

// totalChunk is walkChunk for a program that only counts and adds. The events
// need no order, so they go straight from the columns to the State.
func (w *walker) totalChunk(c chunk, visit func(reached fold.Set, postdated bool)) {
	home := &w.sources[c.source]
	for code := c.from; code < c.to; code++ {
		if w.follows[home.slot+code] {
			continue
		}
		w.state.Reset(w.now)
		postdated := w.total(home, code)
		for slot := w.next[home.slot+code]; slot != 0; slot = w.next[slot] {
			s := &w.sources[w.sourceOf(slot)]
			postdated = w.total(s, int(slot)-s.slot) || postdated
		}
		if w.state.Settle() {
			visit(w.state.Reached(), postdated)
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
		if timed {
			at := s.atOf(row)
			if at > w.asOf {
				continue
			}
			postdated = postdated || at > w.now
		}
		kind := s.types[s.typeCode(row)]
		state.Count(kind)
		for d := range s.direct {
			if d := &s.direct[d]; d.present[row/64].rows>>(row%64)&1 != 0 {
				state.Add(kind, d.number(row))
			}
		}
	}
	return postdated
}
