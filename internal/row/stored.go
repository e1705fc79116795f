package row

import (
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/doc"
)

// AddStored adds an event that another store sent, with its id, and returns what
// is wrong with it, or "". It goes by way of the event's JSON, so its bytes are
// ours whatever they were. Bytes that are no row at all panic with a runtime error.
func (b *Batch) AddStored(f *Fields, brand id.Brand) (problem string) {
	switch {
	case f.Flags >= Erased<<1 || f.Flags&HasData == 0 && len(f.Data) > 0 || f.Flags&Lasting != 0 && len(f.Key) == 0,
		f.Flags&Erased != 0 && (f.Flags&HasData != 0 || len(f.Actor) > 0):
		return "its flags do not match its fields"
	case f.Flags&NoSubject != 0 && string(f.Subject) != (id.ID{Brand: brand, N: f.ID}).String():
		return "its subject should be its id"
	case len(f.Subject) == 0:
		return "subject is empty"
	case len(f.Data)+len(f.Moves) > MaxEventBytes:
		return TooLarge
	}
	spelled := *f
	spelled.Flags &^= NoAt | HasData
	e := spelled.Event()
	p := &b.parser
	p.FromEvent(&e) // only data can fail it
	if f.Flags&HasData != 0 {
		// The limit on JSON does not apply, since ours may be longer than the writer's was.
		var err error
		if p.data, err = doc.ParseObject(p.data[:0], f.Data.AppendJSON(nil)); err != nil {
			return "data: " + err.Error()
		}
		p.Fields.Data = p.data
	}
	b.Add(&p.Fields, nil)
	last := len(b.Items) - 1
	if problem = b.Items[last].Malformed(); problem == "" {
		b.Row(last).SetID(f.ID)
		copy(b.Row(last).Subject(), f.Subject)
		b.Row(last).AddFlags(f.Flags)
	}
	return problem
}
