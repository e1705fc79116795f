package proof

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
)

// An operation is something that a user, or time, does to a world. One that writes
// changes the model if it succeeds, and hands world.wrote a doubt in case it does not.
type operation struct {
	name   string
	weight int
	run    func(*world) error
}

var operations = []operation{
	{"append", 30, func(w *world) error { return w.append(w.call()) }},
	{"retry", 12, func(w *world) error { return w.append(w.retry()) }},
	{"import", 4, (*world).importFile},
	{"compact", 4, func(w *world) error { return w.book.Compact(w.ctx) }},
	{"change the horizon", 3, (*world).changeHorizon},
	{"set a process", 2, (*world).setProcess},
	{"wait", 8, (*world).wait},
	{"set the clock", 4, (*world).setClock},
	{"read", 4, func(w *world) error { return w.model.compare(w.ctx, w.book, w.Rand) }},
	{"erase", 2, (*world).erase},
	{"back up", 3, (*world).backUp},
	{"restore", 2, (*world).restore},
	{"keep spans", 7, (*world).keepSpans},
	{"verify", 1, (*world).verify},
	{"close and open", 4, (*world).reopen},
}

func pickOperation(rng *rand.Rand) operation {
	var picked operation
	total := 0
	for _, op := range operations {
		if total += op.weight; rng.IntN(total) < op.weight {
			picked = op
		}
	}
	return picked
}

func (w *world) append(c call) error {
	outcomes := w.model.outcomes(c)
	results, err := w.send(w.ctx, w.book, c)
	if err := w.wrote(err, w.wholeCall(outcomes)); err != nil {
		return err
	}
	return w.model.accept(c, outcomes, results)
}

// wholeCall is the doubt of a call: the book may end with all that it would have added.
func (w *world) wholeCall(outcomes []outcome) doubt {
	return func(events []api.Event) (bool, error) {
		extra := events[min(len(w.model.entries), len(events)):]
		for _, o := range outcomes {
			if len(extra) > 0 && slices.EqualFunc(o.added, extra, func(e *entry, got api.Event) bool { return e.matches(&got) }) {
				w.model.entries = append(w.model.entries, o.added...)
				return true, nil
			}
		}
		return false, nil
	}
}

// importFile imports a new file, an old one, or an old one that has grown.
func (w *world) importFile() error {
	if len(w.files) == 0 || w.IntN(3) == 0 {
		w.files = append(w.files, nil)
	}
	file := &w.files[w.IntN(len(w.files))]
	for n := w.IntN(4); n > 0 || len(*file) == 0; n-- {
		in := input{Event: w.next(), imported: true}
		w.keys++
		in.Subject, in.At, in.Key = fmt.Sprintf("ord-%d", w.IntN(6)), w.Start.Add(time.Duration(w.keys)*time.Second).UTC(), fmt.Sprint("row-", w.keys)
		*file = append(*file, in)
	}
	rows := make([]reference.Event, len(*file))
	for i, in := range *file {
		rows[i], rows[i].Key = in.Event, ""
	}
	o := w.model.predict(call{events: *file, mode: engine.Each}, false)
	got, err := w.store.Import(w.ctx, bookName, bytes.NewReader(reference.JSONLines(rows)), api.ImportOptions{Reject: func(api.Rejection) error { return nil }})
	if err := w.wrote(err, w.wholeCall([]outcome{o})); err != nil {
		return err
	}
	w.model.entries = append(w.model.entries, o.added...)
	successes := len(slices.DeleteFunc(o.verdicts, func(v api.Verdict) bool { return !v.OK() }))
	if int(got.Applied) != len(o.added) || int(got.Applied+got.Replayed) != successes || int(got.Rejected) != len(rows)-successes {
		return wrongf("an import of %d rows gave %+v, want %d applied of %d successes", len(rows), got, len(o.added), successes)
	}
	return nil
}

func (w *world) changeHorizon() error {
	h := pick(w.Rand, horizon.Never(), must.Get(horizon.Outliving(time.Hour)), must.Get(horizon.Outliving(time.Hour)), must.Get(horizon.Outliving(5*time.Hour)))
	// A failed change that turns out to be stored is taken as made when it is found, which promises no more.
	stored := func([]api.Event) (bool, error) {
		info, err := w.book.Info(w.ctx)
		if err != nil || info.Horizon != h || h == w.model.horizon {
			return false, err
		}
		w.model.setHorizon(h)
		return true, nil
	}
	err := w.wrote(w.book.Alter(w.ctx, api.Settings{Horizon: &h}), stored)
	if err == nil {
		w.model.setHorizon(h)
	} else if made, _ := stored(nil); made { // what failed was its second step, in a system book, so this book goes on
		w.doubts = nil
	}
	return err
}

func (w *world) setProcess() error {
	process := w.paymentProcess()
	definition := string(reference.JSON(process))
	_, err := w.book.SetProcess(w.ctx, definition)
	if err == nil {
		w.model.process = process
	}
	return w.wrote(err, func([]api.Event) (bool, error) {
		version, err := w.book.Process(w.ctx, api.Bound{})
		if version.Definition == definition {
			w.model.process = process
		}
		if errors.Is(err, api.ErrNotFound) {
			err = nil
		}
		return version.Definition == definition, err
	})
}

// wait lets time pass. The horizon's timer may be late.
func (w *world) wait() error {
	d := time.Duration(w.Int64N(int64(pick(w.Rand, time.Second, 30*time.Minute, 4*time.Hour))))
	w.model.now, w.model.age, w.uptime = w.model.now.Add(d), w.model.age+d, w.uptime+d
	if w.IntN(4) == 0 {
		return nil
	}
	return w.book.Engine.Tick()
}

func (w *world) setClock() error {
	const year = 365 * 24 * time.Hour
	back, jump := pick(w.Rand, true, false), pick(w.Rand, time.Millisecond, time.Hour, year, 10*year, 90*year)
	if back {
		jump = -jump
	}
	w.model.now = w.Start.Add(jump)
	return nil
}

func (w *world) verify() error {
	v, err := w.book.Verify(w.ctx)
	if err == nil && (len(v.Damaged) > 0 || v.Events != int64(len(w.model.entries))) {
		return wrongf("Verify found %+v", v)
	}
	return err
}

func (w *world) reopen() error {
	err := w.store.Close()
	w.store, w.book = nil, nil
	if err != nil {
		return err
	}
	return w.open()
}
