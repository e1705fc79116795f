package stages_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds each property test runs")

// A world is a book that can be changed, and its model.
type world interface {
	add(events []reference.Event)
	setProcess(reference.Process)
	compact()
	restart()
	snapshot() *snapshot.Snapshot
	index() (x *stages.Index, fs vfs.FS, file string)
}

func forSeeds(t *testing.T, newWorld func(*testing.T, *model, *time.Time) world) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			stages.Strain(t, seed+seed/4)
			m := &model{Gen: reference.NewGen(seed)}
			now := m.Start
			play(t, m, newWorld(t, m, &now), &now, seed%4 == 3)
		})
	}
}

// play interleaves changes and reads. With long, one subject gets a long history.
func play(t *testing.T, m *model, w world, now *time.Time, long bool) {
	add := func(subject string) { w.add(m.History(m.process(), subject)) }
	w.setProcess(m.Process())
	add("s0")
	for long && len(m.events) < 130 {
		add("s0")
	}
	point := stages.Point{Now: now.UnixNano()}
	var held *exam // its snapshot grows old
	release := func() {
		if held != nil {
			held.s.Release()
			held = nil
		}
	}
	defer release()

	for range 30 {
		x, fs, file := w.index()
		switch choice := m.IntN(20); {
		case choice < 4 && long:
			add("s0")
			fallthrough
		case choice < 7:
			add(fmt.Sprint("s", m.IntN(12)))
		case choice < 12:
			*now = m.instant()
		case choice < 14:
			*now = now.Add(time.Duration(m.IntN(60)) * time.Hour / 2)
		case choice == 14:
			w.setProcess(m.Process())
		case choice == 15:
			w.compact()
		default:
			release()
			w.restart()
			spoil(m, fs, file)
			x, _, _ = w.index()
		}
		if m.IntN(3) == 0 {
			continue
		}

		e := &exam{model: new(*m), view: m.live(*now), t: t, ctx: t.Context(), x: x, s: w.snapshot(), wall: now.UnixNano()}
		if m.IntN(2) == 0 {
			point = e.changes(point)
		}
		e.run()
		if m.IntN(3) == 0 {
			other := *e
			other.clocks, other.view = m.otherClocks(*now)
			other.run()
		}
		if m.IntN(8) == 0 {
			must.Get(x.Verify(t.Context(), e.s, e.wall)) // the file may have been spoiled
			e.same("what a second verify rebuilds", must.Get(x.Verify(t.Context(), e.s, e.wall)), []string{})
		}
		if held != nil && m.IntN(2) == 0 {
			held.view, held.wall = held.live(*now), now.UnixNano()
			held.run()
		}
		if held != nil && m.IntN(3) > 0 {
			e.s.Release()
			continue
		}
		release()
		held = e
	}
}

// spoil may delete, cut or change a file.
func spoil(m *model, fs vfs.FS, file string) {
	data, err := fs.ReadFile(file)
	if err != nil || len(data) == 0 {
		return
	}
	switch m.IntN(8) {
	case 0:
		must.Do(fs.Remove(file))
	case 1:
		must.Do(vfs.ReplaceDerived(fs, file, data[:m.IntN(len(data))]))
	case 2:
		data[m.IntN(len(data))] ^= 1 << m.IntN(8)
		must.Do(vfs.ReplaceDerived(fs, file, data))
	}
}

func TestReadsMatchTheReference(t *testing.T) {
	forSeeds(t, func(t *testing.T, m *model, now *time.Time) world {
		return &store{model: m, book: newBook(t, m.Zone.String(), 8<<m.IntN(6)), now: now}
	})
}

type store struct {
	*model
	book *book
	now  *time.Time
}

func (s *store) add(events []reference.Event) {
	s.book.now = *s.now
	for i, result := range s.book.add(reference.JSONLines(events)) {
		s.events = append(s.events, arrival{Event: events[i], id: result.ID, position: uint64(len(s.events))})
	}
}

func (s *store) setProcess(p reference.Process) {
	s.book.now = *s.now
	s.processes = append(s.processes, processVersion{Process: p, id: must.Get(s.book.SetProcess(string(reference.JSON(p)))).ID})
}

func (s *store) compact()                     { must.Do(s.book.Compact(s.book.t.Context())) }
func (s *store) restart()                     { s.book.restart() }
func (s *store) snapshot() *snapshot.Snapshot { return must.Get(s.book.Snapshot()) }

func (s *store) index() (*stages.Index, vfs.FS, string) {
	return s.book.Index, s.book.options.FS, s.book.indexFile()
}

// Ids come in any order, positions have holes, and history is sometimes rewritten.
func TestReplicasMatchTheReference(t *testing.T) {
	forSeeds(t, func(_ *testing.T, m *model, _ *time.Time) world {
		fs := crashfs.New(1)
		must.Do(fs.MkdirAll("/book"))
		return &replica{model: m, fs: fs, x: stages.NewIndex(fs, "/book"), head: head.New(8100), rows: map[uint64]row.Row{}}
	})
}

type replica struct {
	*model
	fs      vfs.FS
	x       *stages.Index
	history uint64
	rows    map[uint64]row.Row // by position
	sealed  []part.Info
	head    *head.Head
}

var brand = id.Brand{'T', 'S', 'T'}

func (r *replica) add(events []reference.Event) {
	if r.IntN(3) == 0 {
		r.seal(r.head.First)
	}
	var batch row.Batch
	must.Do(batch.AddCall(reference.JSONLines(events)))
	for i, event := range events {
		position := r.head.End()
		n := id.Floor(brand, r.Start.Add(time.Duration(r.IntN(100))*time.Hour)).N + int64(position)
		batch.Row(i).SetID(n)
		r.head.Begin(0, 1, len(batch.Row(i)))
		r.rows[position] = r.head.Add(batch.Row(i))
		r.events = append(slices.Clip(r.events), arrival{Event: event, id: id.ID{Brand: brand, N: n}, position: position})
	}
}

func (r *replica) setProcess(p reference.Process) {
	r.processes = append(r.processes, processVersion{Process: p, id: id.ID{Brand: brand, N: int64(len(r.processes))}})
}

type rowList struct {
	rows      []row.Row
	positions []uint64
}

func (l rowList) Len() int                   { return len(l.rows) }
func (l rowList) At(i int) (row.Row, uint64) { return l.rows[i], l.positions[i] }

// seal makes one block of the events from a position on.
func (r *replica) seal(from uint64) {
	var list rowList
	for _, e := range r.events {
		if e.position >= from {
			list.rows, list.positions = append(list.rows, r.rows[e.position]), append(list.positions, e.position)
		}
	}
	r.sealed = slices.DeleteFunc(r.sealed, func(info part.Info) bool { return info.MinPosition >= from })
	if list.Len() > 0 {
		r.sealed = append(r.sealed, must.Get(part.NewShelf(r.fs, "/book").Seal(list)).Info)
	}
	r.head = head.New(r.head.End() + uint64(r.IntN(2)*r.IntN(1500)+r.IntN(8)/7*8000))
}

// compact merges everything, after erasing an event or not.
func (r *replica) compact() {
	if len(r.events) > 1 && r.IntN(2) == 0 {
		r.events = slices.Clone(r.events[1:])
		r.history++
	}
	r.seal(0)
}

func (r *replica) restart() {
	r.x.Close()
	r.x = stages.NewIndex(r.fs, "/book")
}

func (r *replica) snapshot() *snapshot.Snapshot {
	var parts []*part.Part
	for _, info := range r.sealed {
		parts = append(parts, part.NewShelf(r.fs, "/book").Part(info))
	}
	s := &snapshot.Snapshot{Brand: brand, Zone: r.Zone, History: r.history, Blocks: snapshot.NewBlocks(parts, func() {}), Heads: []head.View{r.head.View}}
	for _, p := range r.processes {
		s.Processes = append(s.Processes, api.ProcessVersion{ID: p.id, Definition: string(reference.JSON(p.Process))})
	}
	return s
}

func (r *replica) index() (*stages.Index, vfs.FS, string) { return r.x, r.fs, "/book/stages.idx" }
