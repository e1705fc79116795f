package snapshot

import (
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/row"
)

// AddMoves counts every move of the accounts under a prefix, and perhaps some of others.
func (s *Snapshot) AddMoves(sheet *ledger.Sheet, prefix string) error {
	for _, p := range s.Blocks.Parts {
		if err := p.AddNet(sheet, prefix); err != nil {
			return err
		}
	}
	s.AddHeadMoves(sheet)
	return nil
}

// AddHeadMoves counts the moves that are in no block yet.
func (s *Snapshot) AddHeadMoves(sheet *ledger.Sheet) {
	var f row.Fields
	for h := range s.Heads {
		for i := range s.Heads[h].Len() {
			r, _ := s.Heads[h].At(i)
			r.Split(&f)
			sheet.AddMoves(f.Moves)
		}
	}
}
