package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

const (
	storeDir = "data/store"
	bookName = "orders"
)

// A world is one store on a simulated disk, its clocks, and the model that it must agree with.
type world struct {
	*traffic
	ctx   context.Context
	disk  *crashfs.FS
	dir   string
	store *local.Store
	book  *local.Book
	// uptime is the monotonic clock, which starts anywhere in each process.
	uptime time.Duration
	// calm is the mean number of steps between faults.
	calm int
	// faulty tells that this process has had a fault, which excuses errors but never wrong answers.
	faulty bool
	// doubts are the writes that failed since the last that succeeded. One may turn out to be stored.
	doubts []doubt
	files  [][]input
	// backups has what each finished backup of this store must hold, by number.
	backups map[int]*model
	// spare counts the directories that restores have used up.
	spare int

	trace []string
	tally
}

// A doubt looks for its write in a reopened book and, if it is there, puts it in the model.
type doubt func(events []api.Event) (stored bool, err error)

type tally struct{ powerCuts, kills, inRecovery, ioErrors, fullDisks, steps, erasures, restores, expired int }

func (t *tally) crashes() int { return t.powerCuts + t.kills }

func (t *tally) add(u tally) {
	*t = tally{
		t.powerCuts + u.powerCuts, t.kills + u.kills, t.inRecovery + u.inRecovery, t.ioErrors + u.ioErrors, t.fullDisks + u.fullDisks,
		t.steps + u.steps, t.erasures + u.erasures, t.restores + u.restores, t.expired + u.expired,
	}
}

func newWorld(ctx context.Context, seed uint64) *world {
	t := newTraffic(seed)
	return &world{traffic: t, ctx: ctx, disk: crashfs.New(seed), dir: storeDir, backups: map[int]*model{}, calm: pick(t.Rand, 2, 2, 4, 12)}
}

func (w *world) logf(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

// run lives through so many crashes. Its error is a broken promise.
func (w *world) run(crashes int) error {
	err := w.recover()
	for err == nil && w.crashes() < crashes {
		err = w.step()
	}
	if err != nil {
		return fmt.Errorf("%w\nafter:\n\t%s", err, strings.Join(w.trace[max(len(w.trace)-25, 0):], "\n\t"))
	}
	return nil
}

func (w *world) step() error {
	w.steps++
	if w.IntN(w.calm) == 0 {
		w.arm()
	}
	op := pickOperation(w.Rand)
	err := op.run(w)
	w.logf("%s: %d events, %s", op.name, len(w.model.entries), outcomeOf(err))
	if !w.excuses(err) {
		return err
	}
	// A process may go on after an error, as long as it has its store.
	if w.disk.Crashed() || w.book == nil || err != nil && w.IntN(2) == 0 || w.IntN(3*w.calm) == 0 {
		w.end()
		return w.recover()
	}
	return nil
}

// outcomeOf leaves out the cause, which can depend on the order in which parallel reads ran.
func outcomeOf(err error) string {
	if err != nil {
		return "failed"
	}
	return "ok"
}

func (w *world) excuses(err error) bool {
	return err == nil || w.faulty && !errors.Is(err, errWrong) && !errors.Is(err, api.ErrDamaged)
}

// arm prepares a fault for one of the next calls to the disk.
func (w *world) arm() {
	w.faulty = true
	calls := 1 + w.IntN(pick(w.Rand, 3, 10, 40, 120))
	switch w.IntN(8) {
	case 0:
		w.failOne(1+calls%8, crashfs.Sync, crashfs.SyncDir)
	case 1:
		w.failOne(calls, crashfs.Create, crashfs.Open, crashfs.Write, crashfs.Sync, crashfs.Rename, crashfs.Remove, crashfs.Mkdir, crashfs.List, crashfs.Size)
	case 2:
		w.logf("the disk is nearly full")
		w.fullDisks++
		w.disk.SetCapacity(w.disk.Used() + 1 + w.Int64N(20_000))
	default:
		w.logf("a crash is %d calls away", calls)
		w.disk.CrashAt(calls)
	}
}

func (w *world) failOne(nth int, kinds ...crashfs.Op) {
	w.logf("call %d of %v will fail", nth, kinds)
	w.disk.Fail(func(op crashfs.Op, _ string) error {
		if slices.Contains(kinds, op) {
			if nth--; nth == 0 {
				w.ioErrors++
				return syscall.EIO
			}
		}
		return nil
	})
}

// end kills the process, or cuts the power.
func (w *world) end() {
	if w.IntN(3) == 0 {
		w.logf("killed")
		w.kills++
		w.disk = w.disk.Kill()
	} else {
		w.logf("power cut")
		w.powerCuts++
		w.disk = w.disk.PowerCut()
	}
	w.store, w.book, w.faulty = nil, nil, false
	w.disk.SetCapacity(0)
}

// recover opens the store until that succeeds, which it must when no fault is in the way.
func (w *world) recover() error {
	for {
		if w.IntN(3) == 0 {
			w.arm()
		}
		err := w.open()
		w.logf("open: %s", outcomeOf(err))
		if err == nil || !w.excuses(err) {
			return err
		}
		w.inRecovery++
		w.end()
	}
}

// options differ from one process to the next, since no answer may depend on them.
func (w *world) options() engine.Options {
	w.uptime = time.Duration(w.Int64N(int64(1000 * time.Hour)))
	return engine.Options{
		FS: w.disk, Inline: true, Random: w.Uint64,
		Now:       func() time.Time { return w.model.now },
		Elapsed:   func() time.Duration { return w.uptime },
		BlockRows: pick(w.Rand, 6, 25, 100, 100), BlockBytes: pick(w.Rand, 300, 5000, 0), KeyProbes: pick(w.Rand, 1, 10, 0),
	}
}

func (w *world) open() (err error) {
	if len(w.model.entries) > 0 && w.IntN(8) == 0 {
		if err := w.openToRead(); err != nil {
			return err
		}
	}
	options := w.options()
	options.Create = true
	if w.store, err = local.Open(w.ctx, w.dir, options); err != nil {
		return err
	}
	settings := api.Settings{Zone: w.Zone.String()}
	book, err := w.store.Ensure(bookName, settings)
	if err != nil && w.excuses(err) {
		book, err = w.store.Ensure(bookName, settings) // as a program that retries would
	}
	if err == nil {
		err = w.settle(book)
	}
	if err == nil {
		w.book, w.doubts = book, nil
	}
	return err
}

// openToRead checks that a reader needs no writer to recover first. What it sees must last.
func (w *world) openToRead() error {
	options := w.options()
	options.ReadOnly = true
	store, err := local.Open(w.ctx, w.dir, options)
	if err != nil {
		return err
	}
	book, err := store.Open(bookName)
	if err == nil {
		err = w.settle(book)
	}
	return errors.Join(err, store.Close())
}

// settle finds out what became of the writes that failed, and compares the book with the model.
func (w *world) settle(book *local.Book) error {
	w.book = book
	defer func() { w.book = nil }()
	events, err := lists.Collect(book.Events(w.ctx, api.Query{}))
	if err != nil {
		return err
	}
	for _, doubt := range w.doubts {
		stored, err := doubt(events)
		if err != nil {
			return err
		}
		if stored {
			w.doubts = nil
			break
		}
	}
	if err := w.model.compareEvents(events); err != nil {
		return err
	}
	if err := w.model.compareInfo(w.ctx, book); err != nil {
		return err
	}
	return w.model.compareBalances(w.ctx, book, "", api.Clocks{})
}

// wrote notes how a write ended. One that succeeds shows that the book had not
// stopped, so none that failed before it can have reached the log.
func (w *world) wrote(err error, d doubt) error {
	if w.doubts = append(w.doubts, d); err == nil {
		w.doubts = nil
	}
	return err
}
