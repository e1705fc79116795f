package query

import (
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
)

// A movesMatch is a match on a member of the moves, which have a table of their own.
type movesMatch struct{ *match }

func (m movesMatch) bind(w *worker) test {
	moves := &w.block.Moves
	if moves.Count == 0 {
		return never
	}
	var each test = never
	switch m.name.text {
	case "moves.from":
		each = newEntryTest(textSource(&moves.From)[0], m.holds, m.exact)
	case "moves.to":
		each = newEntryTest(textSource(&moves.To)[0], m.holds, m.exact)
	case "moves.asset":
		each = newEntryTest(textSource(&moves.Asset)[0], m.holds, m.exact)
	case "moves.amount":
		each = newNumberTest(&moves.Amount, &m.thresholds)
	}
	if each == never {
		return never
	}
	return &movesTest{moves: moves, each: each}
}

// A movesTest passes the events with a move that passes a test.
type movesTest struct {
	moves *block.Moves
	each  test
}

func (t *movesTest) judge(int) verdict { return maybe }

func (t *movesTest) narrow(run int, rows *column.Bitmap) {
	var ends column.Run
	t.moves.Ends.Load(run, &ends)
	endOf := func(row int) int { return int(ends.Values.At(row) * column.Pow10[ends.Exp]) }
	from, _ := t.moves.Of(run * column.RunRows)
	var kept column.Bitmap
	for row, to := 0, endOf(ends.Rows-1); from < to; {
		movesRun := from / column.RunRows
		first := movesRun * column.RunRows
		var passed column.Bitmap
		if v := t.each.judge(movesRun); v != never {
			if passed.SetRange(from-first, min(to-first, column.RunRows)); v == maybe {
				t.each.narrow(movesRun, &passed)
			}
		}
		for move := range passed.All {
			for endOf(row) <= first+move {
				row++
			}
			kept.Set(row)
		}
		from = first + column.RunRows
	}
	rows.And(&kept)
}
