package notify

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
)

// A sieve tells news from history. A change is history if it came about at the
// moment when events were imported or the process was replaced. The book
// remembers both moments, so it makes no difference who was running then.
type sieve struct {
	book, log *snapshot.Snapshot
	from      span
	now       int64
	// imports tells that some event since from was imported.
	imports bool
	// latest is compiled only if there is history to tell apart, and former only under a new process.
	latest, former *version

	refs   []snapshot.Ref
	events []arrival // of the subject whose history was last asked for
	reader snapshot.Reader
}

// A version is a process, ready to fold.
type version struct {
	id      id.ID
	program *fold.Program
	state   *fold.State
}

// An arrival is one of a subject's events.
type arrival struct {
	snapshot.Ref
	position uint64
	id, at   int64
	imported bool
}

func newSieve(book, log *snapshot.Snapshot, from span, now int64) (v *sieve, err error) {
	v = &sieve{book: book, log: log, from: from, now: now}
	err = pages.Try(func() error {
		for position := from.Position; position < book.End() && !v.imports; position++ {
			ref, found, err := book.ByPosition(position)
			if err != nil {
				return err
			}
			v.imports = found && isImported(ref)
		}
		return nil
	})
	latest := book.Processes[len(book.Processes)-1]
	if former, ok := book.Process(from.Process.N + 1); err == nil && ok && former.ID != latest.ID {
		v.former, err = compile(former, book.Zone)
	}
	if err == nil && (v.imports || v.former != nil) {
		v.latest, err = compile(latest, book.Zone)
	}
	return v, err
}

func isImported(ref snapshot.Ref) bool {
	if ref.Block == nil {
		return ref.Raw.Flags()&row.Imported != 0
	}
	return row.Flags(ref.Block.Flags.Int(ref.Row))&row.Imported != 0
}

func compile(process api.ProcessVersion, zone *time.Location) (*version, error) {
	definition, err := fold.Parse([]byte(process.Definition))
	if err != nil {
		return nil, err
	}
	program, err := fold.Compile(definition, fold.Options{Zone: zone})
	if err != nil {
		return nil, err
	}
	return &version{id: process.ID, program: program, state: program.NewState()}, nil
}

// news returns the part of a subject's change that is to be announced.
func (v *sieve) news(ctx context.Context, c *stages.Change) (news []api.StageChange, err error) {
	var history []string
	if v.latest != nil {
		if err := pages.Try(func() (err error) { history, err = v.history(c); return err }); err != nil {
			return nil, err
		}
	}
	var told map[string]api.Direction
	// An event that replaces its duplicate looks new, though subscribers have heard what it did.
	rewritten := v.from.History != v.book.History
	if len(history) > 0 || rewritten {
		if told, err = lastAnnounced(ctx, v.log, c.Subject); err != nil {
			return nil, err
		}
	}
	add := func(crossings []stages.Crossing, direction, opposite api.Direction) {
		for _, crossing := range crossings {
			if rewritten && told[crossing.Stage] == direction {
				continue
			}
			// History is told only where it takes back what subscribers have heard.
			if !slices.Contains(history, crossing.Stage) || told[crossing.Stage] == opposite {
				news = append(news, api.StageChange{Subject: c.Subject, Stage: crossing.Stage, Change: direction, At: crossing.At})
			}
		}
	}
	news = v.spells(c)
	add(c.Left, api.Left, api.Entered)
	add(c.Entered, api.Entered, api.Left)
	// Where instants are the same, the order that is kept has a stage left before the next is entered.
	slices.SortStableFunc(news, func(a, b api.StageChange) int { return cmp.Compare(b.Change, a.Change) })
	return news, nil
}

// spells returns both ends of each spell that began after the subject's history was last made.
func (v *sieve) spells(c *stages.Change) (news []api.StageChange) {
	made := int64(math.MinInt64)
	if v.from.History != v.book.History {
		made = v.from.Now
	}
	if v.former != nil {
		made = v.recorded(v.latest.id.N)
	}
	for _, e := range v.events {
		if e.imported {
			made = max(made, v.recorded(e.id))
		}
	}
	for _, spell := range c.Spells {
		if spell.From.UnixNano() <= made {
			continue
		}
		first, second := api.Entered, api.Left
		if slices.Contains(c.Before, spell.Stage) {
			first, second = second, first
		}
		news = append(news,
			api.StageChange{Subject: c.Subject, Stage: spell.Stage, Change: first, At: spell.From},
			api.StageChange{Subject: c.Subject, Stage: spell.Stage, Change: second, At: spell.Until})
	}
	return news
}

// history names the stages that an import or the new process changed.
func (v *sieve) history(c *stages.Change) (changed []string, err error) {
	if v.refs, _, err = v.book.Subject(v.refs[:0], []byte(c.Subject), 0); err != nil {
		return nil, err
	}
	v.events = v.events[:0]
	for _, ref := range v.refs {
		e := arrival{Ref: ref, position: ref.Position(), id: ref.ID(), at: ref.At()}
		e.imported = e.position >= v.from.Position && isImported(ref)
		v.events = append(v.events, e)
	}
	slices.SortFunc(v.events, func(a, b arrival) int { return cmp.Compare(a.position, b.position) })

	if v.former == nil && !slices.ContainsFunc(v.events, func(e arrival) bool { return !e.imported }) {
		// Most subjects of an import are wholly new, and need no fold. A postdated event crosses at now.
		imported := v.recorded(v.events[len(v.events)-1].id)
		for _, crossing := range c.Entered {
			if at := crossing.At.UnixNano(); at <= imported || at >= v.now {
				changed = append(changed, crossing.Stage)
			}
		}
		return changed, nil
	}
	for start := 0; start < len(v.events); start++ {
		end := start
		for end < len(v.events) && v.events[end].imported {
			end++
		}
		if end > start {
			instant := v.recorded(v.events[end-1].id)
			changed = appendUnshared(changed, v.reached(v.latest, c, v.events[:start], instant), v.reached(v.latest, c, v.events[:end], instant))
			start = end
		}
	}
	if v.former != nil {
		then := v.those(func(e arrival) bool { return e.id < v.latest.id.N })
		instant := v.recorded(v.latest.id.N)
		changed = appendUnshared(changed, v.reached(v.former, c, then, instant), v.reached(v.latest, c, then, instant))
		// What the new process says was left may never have been reached under the former.
		then = v.those(func(e arrival) bool { return e.position < v.from.Position })
		early := appendUnshared(nil, v.reached(v.former, c, then, v.from.Now), c.Before)
		for _, crossing := range c.Left {
			if slices.Contains(early, crossing.Stage) && crossing.At.UnixNano() <= instant {
				changed = append(changed, crossing.Stage)
			}
		}
	}
	return changed, nil
}

// recorded is the end of an id's millisecond, kept within the time that the changes span.
func (v *sieve) recorded(n int64) int64 {
	return min(max(id.ID{N: n}.Time().Add(time.Millisecond-1).UnixNano(), v.from.Now), v.now)
}

func (v *sieve) those(keep func(arrival) bool) []arrival {
	return slices.DeleteFunc(slices.Clone(v.events), func(e arrival) bool { return !keep(e) })
}

// reached folds some of a subject's events.
func (v *sieve) reached(process *version, c *stages.Change, events []arrival, now int64) []string {
	if len(events) == 0 {
		return nil
	}
	events = slices.Clone(events)
	slices.SortFunc(events, func(a, b arrival) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id, b.id)) })
	state := process.state
	state.Reset(now)
	state.Subject, state.ID = []byte(c.Subject), []byte(c.ID.String())
	for _, e := range events {
		state.ApplyRow(v.reader.Row(e.Ref))
	}
	state.Finish()
	return process.program.Definition.Names(state.Reached())
}

// appendUnshared appends the names that are in only one of two lists.
func appendUnshared(dst, a, b []string) []string {
	for _, name := range slices.Concat(a, b) {
		if slices.Contains(a, name) != slices.Contains(b, name) {
			dst = append(dst, name)
		}
	}
	return dst
}
