package snapshot

import (
	"cmp"
	"slices"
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
	buf      []byte
	listings []block.Listing
	entries  []block.Entry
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
// allocation, so pass a few hundred refs at a time. A caller who knows that all
// have one subject may pass it, to save reading it.
func (r *Reader) AppendEvents(dst []api.Event, brand id.Brand, refs []Ref, subject string) []api.Event {
	if len(refs) == 0 {
		return dst
	}
	r.entries = r.entries[:0]
	for i := range refs {
		r.entries = append(r.entries, block.Entry{Block: refs[i].Block, Row: refs[i].Row})
	}
	r.Prepare(r.entries, subject == "")

	buf := r.buf[:0]
	r.listings = slices.Grow(r.listings[:0], len(refs))[:len(refs)]
	dst = slices.Grow(dst, len(refs))
	events := dst[len(dst):][:len(refs)]
	for i := range refs {
		l := &r.listings[i]
		if refs[i].Block == nil {
			buf = listRaw(buf, refs[i].Raw, subject == "", l)
		} else {
			buf = r.Read(buf, &r.entries[i], subject == "", l)
		}
		if events[i] = (api.Event{}); len(l.Moves) > 0 {
			events[i].Moves = Moves(l.Moves)
		}
	}
	r.buf = buf

	kept, start := append([]byte(nil), buf...), 0
	text := value.Borrow(kept).Text()
	for i := range events {
		e, l := &events[i], &r.listings[i]
		e.ID, e.At = id.ID{Brand: brand, N: l.ID}, time.Unix(0, l.At).UTC()
		e.Subject = cmp.Or(text[start:l.Ends[0]], subject)
		e.Type = cmp.Or(text[l.Ends[0]:l.Ends[1]], l.Type)
		e.Actor = cmp.Or(text[l.Ends[1]:l.Ends[2]], l.Actor)
		e.Key = text[l.Ends[2]:l.Ends[3]]
		if start = l.Ends[4]; start > l.Ends[3] {
			e.Data = kept[l.Ends[3]:start:start]
		}
	}
	return dst[:len(dst)+len(refs)]
}

// IsLight reports whether the Reader holds so little memory that it may be kept for good.
func (r *Reader) IsLight() bool { return cap(r.buf) <= 256<<10 }

// listRaw is block.Reader.Read for a row of the head.
func listRaw(buf []byte, raw row.Row, withSubject bool, l *block.Listing) []byte {
	var f row.Fields
	if raw.Split(&f); !withSubject {
		f.Subject = nil
	}
	*l = block.Listing{ID: f.ID, At: f.At, Moves: f.Moves}
	for field, text := range [...][]byte{f.Subject, f.Type, f.Actor, f.Key} {
		buf = append(buf, text...)
		l.Ends[field] = len(buf)
	}
	if f.Flags&row.HasData != 0 {
		buf = f.Data.AppendJSON(buf)
	}
	l.Ends[4] = len(buf)
	return buf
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
