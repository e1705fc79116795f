package snapshot

import (
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// A Reader reads the events that Refs point to, under a pages.Guard. The zero
// value is ready. It is for one goroutine, and worth reusing.
type Reader struct {
	block.Reader
	buf  []byte
	ends []int
}

// Fields reads an event into f, whose slices are valid until the Reader's next use.
func (r *Reader) Fields(ref Ref, f *row.Fields) {
	if ref.Block == nil {
		ref.Raw.Split(f)
		return
	}
	r.Reader.Fields(ref.Block, ref.Row, f)
}

// Row returns an event as a row that is valid while its snapshot is held, and must not be changed.
func (r *Reader) Row(ref Ref) row.Row {
	if ref.Block == nil {
		return ref.Raw
	}
	return r.AppendRow(nil, ref.Block, ref.Row)
}

// AppendEvents appends events that the caller may keep. They share one
// allocation, so pass a few hundred refs at a time.
func (r *Reader) AppendEvents(dst []api.Event, brand id.Brand, refs []Ref) []api.Event {
	r.buf, r.ends = r.buf[:0], r.ends[:0]
	first := len(dst)
	for _, ref := range refs {
		var n, at int64
		var moves row.Moves
		if ref.Block == nil {
			n, at, moves = r.putRaw(ref.Raw)
		} else {
			n, at, moves = r.putSealed(ref.Block, ref.Row)
		}
		dst = append(dst, api.Event{ID: id.ID{Brand: brand, N: n}, At: time.Unix(0, at).UTC(), Moves: Moves(moves)})
	}
	kept, start := append([]byte(nil), r.buf...), 0
	for i := range refs {
		e, ends := &dst[first+i], r.ends[5*i:][:5]
		text := value.Borrow(kept[:ends[3]]).Text()
		e.Subject, e.Type = text[start:ends[0]], text[ends[0]:ends[1]]
		e.Actor, e.Key = text[ends[1]:ends[2]], text[ends[2]:]
		if start = ends[4]; start > ends[3] {
			e.Data = kept[ends[3]:start:start]
		}
	}
	return dst
}

// put notes the end of the next of subject, type, actor, key and data.
func (r *Reader) put(buf []byte) { r.buf, r.ends = buf, append(r.ends, len(buf)) }

func (r *Reader) putRaw(raw row.Row) (n, at int64, moves row.Moves) {
	var f row.Fields
	raw.Split(&f)
	for _, text := range [...][]byte{f.Subject, f.Type, f.Actor, f.Key} {
		r.put(append(r.buf, text...))
	}
	if f.Flags&row.HasData != 0 {
		r.buf = f.Data.AppendJSON(r.buf)
	}
	r.put(r.buf)
	return f.ID, f.At, f.Moves
}

func (r *Reader) putSealed(b *block.Block, i int) (n, at int64, moves row.Moves) {
	r.put(b.Subject.Append(r.buf, i))
	r.put(b.Type.Append(r.buf, i))
	r.put(b.Actor.Append(r.buf, i))
	r.put(b.Key.Append(r.buf, i))
	if row.Flags(b.Flags.Int(i))&row.HasData != 0 {
		r.buf = r.AppendDataJSON(r.buf, b, i)
	}
	r.put(r.buf)
	return b.ID(i), b.At.Int(i), r.Moves(b, i)
}

// Moves copies encoded moves.
func Moves(moves row.Moves) (out []api.Move) {
	for len(moves) > 0 {
		var m row.Move
		m, moves = moves.Next()
		out = append(out, api.Move{From: string(m.From), To: string(m.To), Asset: string(m.Asset), Amount: m.Amount})
	}
	return out
}
