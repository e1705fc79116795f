package row

import "github.com/daybook/daybook/id"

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
	spelled.Flags &^= NoSubject | NoAt
	e := spelled.Event()
	b.AddEvent(&e)
	last := len(b.Items) - 1
	if problem = b.Items[last].Malformed(); problem == "" {
		b.Row(last).SetID(f.ID)
		b.Row(last).AddFlags(f.Flags)
	}
	return problem
}
