package ledger

import (
	"fmt"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

// Balances admits moves against a Sheet of the whole book, and can take them back.
type Balances struct {
	Sheet
	journal []change
	// guesses are the likely lines of the next accounts to be posted, of which so many have been.
	guesses []uint32
	guessed int
}

const maxGuesses = 256

// Foresee looks up together the accounts of the events that are about to be admitted. It changes no verdict.
func (b *Balances) Foresee(events []row.Moves) {
	b.guesses, b.guessed = b.guesses[:0], 0
	if len(b.entries) == 0 {
		return
	}
	for _, moves := range events {
		for len(moves) > 0 && len(b.guesses) < maxGuesses {
			var m row.Move
			m, moves = moves.Next()
			asset := assetHash(m.Asset)
			b.guesses = append(b.guesses, hashOf(m.From, asset), hashOf(m.To, asset))
		}
	}
	b.guess(b.guesses)
}

// lineOf is place, by way of the next guess.
func (b *Balances) lineOf(account, asset []byte) int {
	if b.guessed < len(b.guesses) {
		line := int(b.guesses[b.guessed])
		if b.guessed++; line < len(b.entries) && b.isFor(&b.entries[line], account, asset) {
			return line
		}
	}
	return b.place(account, asset)
}

type change struct {
	line   int
	before Amount
	// made tells that the line is new. Undo removes it, so that refusals take no memory.
	made bool
}

// Admit applies an event's moves, unless their net effect overdraws or overflows an account.
func (b *Balances) Admit(moves row.Moves) (verdict api.Verdict, detail string) {
	mark := b.Mark()
	for len(moves) > 0 {
		var m row.Move
		m, moves = moves.Next()
		b.post(m.From, m.Asset, -m.Amount)
		b.post(m.To, m.Asset, m.Amount)
	}
	verdict = api.Applied
	// A line's first change holds what it had before the event.
	for _, c := range b.journal[mark:] {
		if total := b.entries[c.line].total; total.high == 0 && int64(total.low) >= 0 {
			continue
		}
		line := b.line(c.line)
		_, fits := line.Total.Int64()
		if line.Overdrawn() {
			verdict = api.Insufficient
			detail = fmt.Sprintf("account %q holds %s of %q, and would be left with %s", line.Account, c.before, line.Asset, line.Total)
			break
		}
		if !fits && verdict == api.Applied {
			verdict = api.Malformed
			detail = fmt.Sprintf("moves: the balance of %q in %q would overflow, at %s", line.Account, line.Asset, line.Total)
		}
	}
	if verdict != api.Applied {
		b.Undo(mark)
	}
	return verdict, detail
}

func (b *Balances) post(account, asset []byte, amount int64) {
	lines := len(b.entries)
	line := b.lineOf(account, asset)
	before := b.entries[line].total
	b.journal = append(b.journal, change{line: line, before: before, made: line == lines})
	b.entries[line].total = before.Plus(AmountOf(amount))
}

// Mark names the present state, for Undo.
func (b *Balances) Mark() int { return len(b.journal) }

// Undo takes back what was admitted since a mark.
func (b *Balances) Undo(mark int) {
	for i := len(b.journal) - 1; i >= mark; i-- {
		c := b.journal[i]
		if b.entries[c.line].total = c.before; c.made {
			b.removeLast()
		}
	}
	b.journal = b.journal[:mark]
}

// Settle makes what was admitted final.
func (b *Balances) Settle() { b.journal = b.journal[:0] }
