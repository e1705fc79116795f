package row

import (
	"fmt"

	"github.com/daybook/daybook/internal/doc"
)

// readPlainMoves reads an array of moves that is written as AppendEventJSON writes
// it, with a space after colons and commas or none. Of any other it reads nothing.
func (p *Parser) readPlainMoves() bool {
	r := plainReader{json: p.scanner.Rest()}
	p.moves = p.moves[:0]
	for more := r.take("["); more; more = r.take(",") {
		m := Move{From: r.text(`{"from":`), To: r.text(`"to":`), Asset: r.text(`"asset":`), Amount: r.amount()}
		if m.From == nil || m.To == nil || m.Asset == nil || m.Amount == 0 || !r.take("}") {
			return false
		}
		if p.moves = p.moves.Append(m); r.take("]") {
			p.Fields.Moves = p.moves
			p.scanner.Skip(r.at)
			return true
		}
	}
	return false
}

type plainReader struct {
	json []byte
	at   int
}

// take passes a word if it comes next, and a space after it.
func (r *plainReader) take(word string) bool {
	end := r.at + len(word)
	if end >= len(r.json) || string(r.json[r.at:end]) != word {
		return false
	}
	if r.at = end; r.json[end] == ' ' {
		r.at++
	}
	return true
}

// text reads a member that is plain text, and its comma, or returns nil.
func (r *plainReader) text(name string) []byte {
	if !r.take(name) || r.at == len(r.json) || r.json[r.at] != '"' {
		return nil
	}
	start := r.at + 1
	end := doc.PlainEnd(r.json, start)
	if r.at = end; !r.take(`",`) {
		return nil
	}
	return r.json[start:end]
}

// amount reads a member of up to 18 digits, or returns 0.
func (r *plainReader) amount() (n int64) {
	if !r.take(`"amount":`) {
		return 0
	}
	for end := min(r.at+18, len(r.json)); r.at < end && r.json[r.at]-'0' <= 9; r.at++ {
		if n = n*10 + int64(r.json[r.at]-'0'); n == 0 {
			break
		}
	}
	return n
}

func (p *Parser) setMoves(list doc.Value) (problem string) {
	if list.Tag() != doc.Array {
		return "moves must be an array"
	}
	p.moves = p.moves[:0]
	for i, items := 0, list.Items(); len(items) > 0; i++ {
		var item doc.Value
		var move Move
		item, items = items.Next()
		if problem := move.read(item); problem != "" {
			return fmt.Sprintf("moves[%d]%s", i, problem)
		}
		p.moves = p.moves.Append(move)
	}
	p.Fields.Moves = p.moves
	return ""
}

func (m *Move) read(item doc.Value) (problem string) {
	if item.Tag() != doc.Nested {
		return " must be an object with from, to, asset and amount"
	}
	for members := item.Object(); len(members) > 0; {
		key, v, rest := members.Next()
		members = rest
		var name *[]byte
		switch string(key) {
		case "from":
			name = &m.From
		case "to":
			name = &m.To
		case "asset":
			name = &m.Asset
		case "amount":
			if v.Tag() != doc.Integer {
				return "." + badAmount
			}
			m.Amount, _ = v.Decimal()
			continue
		default:
			return fmt.Sprintf(" has the unknown field %.80q", key)
		}
		if v.Tag() != doc.Text {
			return "." + string(key) + " must be text"
		}
		*name = v.Text()
	}
	return ""
}
