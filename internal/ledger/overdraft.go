package ledger

import "github.com/daybook/daybook/internal/row"

// FirstOverdraft finds the first of some events that leaves an account below zero. The line is nil if none does.
// Open adds the earlier moves to a sheet. It is called only if the events take out more than they put in,
// and the sheet then keeps no other accounts.
func FirstOverdraft(events []row.Moves, open func(*Sheet) error) (event int, line *Line, err error) {
	var flow Sheet
	drawn := map[string]bool{}
	for _, moves := range events {
		for _, line := range flow.overdrawnBy(moves) {
			drawn[line.Account] = true
		}
	}
	if len(drawn) == 0 {
		return 0, nil, nil
	}
	sheet := Sheet{only: drawn}
	if err := open(&sheet); err != nil {
		return 0, nil, err
	}
	for i, moves := range events {
		if lines := sheet.overdrawnBy(moves); len(lines) > 0 {
			return i, &lines[0], nil
		}
	}
	return 0, nil, nil
}

// overdrawnBy counts an event's moves, and lists the lines that they take from and leave below zero.
func (s *Sheet) overdrawnBy(moves row.Moves) (lines []Line) {
	s.AddMoves(moves)
	for len(moves) > 0 {
		var m row.Move
		m, moves = moves.Next()
		if line := s.line(s.place(m.From, m.Asset)); line.Overdrawn() {
			lines = append(lines, line)
		}
	}
	return lines
}
