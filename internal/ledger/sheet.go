package ledger

import (
	"cmp"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/column"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// A Sheet totals moves by account and asset. The zero value is empty.
type Sheet struct {
	table
	// only, unless nil, has the accounts that are counted.
	only map[string]bool
}

// Bytes is about the memory that the sheet takes, with a list of its lines.
func (s *Sheet) Bytes() int {
	const lineBytes = 200
	return 2*len(s.names) + lineBytes*len(s.entries)
}

// A Line is one account's total in one asset.
type Line struct {
	Account, Asset string
	Total          Amount
}

// Overdrawn reports whether the total is below zero outside world/.
func (l *Line) Overdrawn() bool { return l.Total.high < 0 && !strings.HasPrefix(l.Account, "world/") }

// line returns an entry. Its names borrow the sheet's memory, which only Undo changes.
func (s *Sheet) line(i int) Line {
	account, asset := s.namesOf(&s.entries[i])
	return Line{Account: value.Borrow(account).Text(), Asset: value.Borrow(asset).Text(), Total: s.entries[i].total}
}

func (s *Sheet) add(account, asset []byte, amount Amount) {
	if s.only != nil && !s.only[string(account)] {
		return
	}
	i := s.place(account, asset)
	s.entries[i].total = s.entries[i].total.Plus(amount)
}

// AddMoves counts an event's moves.
func (s *Sheet) AddMoves(moves row.Moves) { s.AddMovesUnder(moves, "") }

// AddMovesUnder counts an event's moves for the accounts under a prefix.
func (s *Sheet) AddMovesUnder(moves row.Moves, prefix string) {
	for len(moves) > 0 {
		var m row.Move
		m, moves = moves.Next()
		if row.Under(m.From, prefix) {
			s.add(m.From, m.Asset, AmountOf(-m.Amount))
		}
		if row.Under(m.To, prefix) {
			s.add(m.To, m.Asset, AmountOf(m.Amount))
		}
	}
}

// Lines returns the lines under a prefix that are not zero, by account and asset.
func (s *Sheet) Lines(prefix string) []Line {
	var lines []Line
	for i := range s.entries {
		if line := s.line(i); !line.Total.IsZero() && row.Under(line.Account, prefix) {
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Asset, b.Asset))
	})
	return lines
}

// BuildNet returns the content of balances.idx, a block's net effect: for each
// line, its account and asset after uvarint lengths, then the total as two varints.
func BuildNet(b *block.Block) []byte {
	var s Sheet
	s.addSide(&b.Moves, &b.Moves.From, -1)
	s.addSide(&b.Moves, &b.Moves.To, 1)
	var out []byte
	for _, line := range s.Lines("") {
		out = doc.AppendSized(doc.AppendSized(out, line.Account), line.Asset)
		out = binary.AppendVarint(binary.AppendVarint(out, line.Total.high), int64(line.Total.low))
	}
	return out
}

// addSide counts one account of each move. It reads names only when an account's code is new, or comes with another asset.
func (s *Sheet) addSide(m *block.Moves, accounts *column.Text, sign int64) {
	type placed struct{ asset, line uint32 } // the asset's code plus one
	known := make([]placed, accounts.Strings.Len())
	var codes, assets, amounts [column.RunRows]int64
	var run column.Run
	unpack := func(c *column.Ints, r int, dst []int64) {
		c.Load(r, &run)
		run.Values.Unpack(dst[:run.Rows])
	}
	var account, asset []byte
	for r := range column.Runs(m.Count) {
		runtime.Gosched() // as block.GiveWay does
		unpack(&accounts.Codes, r, codes[:])
		unpack(&m.Asset.Codes, r, assets[:])
		unpack(&m.Amount, r, amounts[:])
		for i, code := range codes[:run.Rows] {
			k := &known[code]
			if k.asset != uint32(assets[i]+1) {
				account, asset = accounts.Strings.Append(account[:0], int(code)), m.Asset.Strings.Append(asset[:0], int(assets[i]))
				*k = placed{asset: uint32(assets[i] + 1), line: uint32(s.place(account, asset))}
			}
			s.entries[k.line].total = s.entries[k.line].total.Plus(AmountOf(sign * amounts[i]))
		}
	}
}

// AddNet counts the accounts under a prefix from what BuildNet made.
func (s *Sheet) AddNet(net []byte, prefix string) {
	for len(net) > 0 {
		account, rest := doc.Sized(net)
		asset, rest := doc.Sized(rest)
		high, n := binary.Varint(rest)
		low, m := binary.Varint(rest[n:])
		if net = rest[n+m:]; row.Under(account, prefix) {
			s.add(account, asset, Amount{high: high, low: uint64(low)})
		}
	}
}
