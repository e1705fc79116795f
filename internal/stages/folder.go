package stages

import (
	"cmp"
	"slices"

	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/snapshot"
)

// A history is one subject's events, gathered in bulk or looked up. Its methods
// need a pages.Guard.
type history interface {
	// first is the event with the smallest id.
	first() snapshot.Ref
	// fold returns a finished State, which is valid until the next subject.
	fold() *fold.State
}

// A folder feeds stored events to a State, reading only what its program needs.
type folder struct {
	*lens
	program                *fold.Program
	state                  *fold.State
	needsName, needsFields bool

	event       fold.Event
	data, text  []byte
	subject, id []byte
	rows        block.Reader
	projections map[*block.Block]*block.Projection
	// The latest projection, since events mostly follow one another in one block.
	projected  *block.Block
	projection *block.Projection
}

func newFolder(l *lens, program *fold.Program) folder {
	needs := &program.Needs
	return folder{
		lens:        l,
		program:     program,
		state:       program.NewState(),
		needsName:   needs.Subject || needs.ID,
		needsFields: needs.TypeName || needs.Actor || needs.Moves,
		projections: map[*block.Block]*block.Projection{},
	}
}

// name tells the State whose events it folds.
func (f *folder) name(first snapshot.Ref) {
	f.subject = appendSubject(f.subject[:0], first)
	f.id, _ = f.idOf(first.ID()).AppendText(f.id[:0]) // a stored id is valid
	f.state.Subject, f.state.ID = f.subject, f.id
}

// project sets f.data to a row's data at the program's paths.
func (f *folder) project(b *block.Block, row int) {
	if f.projected != b {
		if f.projections[b] == nil {
			f.projections[b] = b.Project(f.program.Needs.Paths)
		}
		f.projected, f.projection = b, f.projections[b]
	}
	f.data = f.projection.Append(f.data[:0], row)
}

func (f *folder) readFields(b *block.Block, row int) {
	needs, e := &f.program.Needs, &f.event
	if needs.TypeName {
		e.TypeName = b.Type.Append(e.TypeName[:0], row)
	}
	if needs.Actor {
		e.Actor = b.Actor.Append(e.Actor[:0], row)
	}
	if needs.Moves {
		e.Moves = f.rows.Moves(b, row)
	}
}

// A stored event is one that was looked up, with its place in the fold's order.
type stored struct {
	snapshot.Ref
	at, id int64
}

func storedAt(ref snapshot.Ref) stored { return stored{Ref: ref, at: ref.At(), id: ref.ID()} }

func compareStored(a, b stored) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) }

func (f *folder) apply(event *stored) {
	b, e := event.Block, &f.event
	if b == nil {
		f.state.ApplyRow(event.Raw)
		return
	}
	f.text = b.Type.Append(f.text[:0], event.Row)
	f.project(b, event.Row)
	e.At, e.Type, e.Data = event.at, f.program.Type(f.text), f.data
	f.readFields(b, event.Row)
	f.state.Apply(e)
}

// A finder looks subjects up one at a time, through a lens that hides no event.
type finder struct {
	folder
	refs   []snapshot.Ref
	events []stored // in fold order
	oldest snapshot.Ref
	// spent is the work so far, in the units of bulkCost.
	spent int64
}

func newFinder(l *lens, program *fold.Program) *finder { return &finder{folder: newFolder(l, program)} }

// eventCost is how many events the bulk fold takes while one that was looked up is folded.
const eventCost = 6

// bulkCost is the work of a bulk fold, in which an event costs 1.
func (l *lens) bulkCost() int64 { return l.Events() + 20_000 }

// lookupCost is the work of finding one subject's events.
func (l *lens) lookupCost() int64 { return 30 + 4*int64(len(l.Blocks.Parts)) }

// find goes to the subject whose event with the smallest id is first.
func (f *finder) find(first snapshot.Ref) (err error) {
	f.name(first)
	if f.refs, _, err = f.Subject(f.refs[:0], f.subject, 0); err != nil {
		return err
	}
	f.oldest, f.events = first, slices.Grow(f.events[:0], len(f.refs))
	for _, ref := range f.refs {
		f.events = append(f.events, storedAt(ref))
	}
	slices.SortFunc(f.events, compareStored)
	f.spent += f.lookupCost() + eventCost*int64(len(f.events))
	return nil
}

func (f *finder) first() snapshot.Ref { return f.oldest }

func (f *finder) fold() *fold.State {
	f.state.Reset(f.now)
	for i := range f.events {
		f.apply(&f.events[i])
	}
	f.state.Finish()
	return f.state
}
