package engine

import (
	"fmt"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/head"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// An admission decides one group of calls. It puts what it accepts straight into
// the head, the keys and the balances, so that each event sees those before it,
// and can take all of that back until the log has it.
type admission struct {
	*Book
	// durable is the book before the group.
	durable *snapshot.Snapshot
	now     time.Time
	start   savepoint
	records [][]byte
	added   []addedKey
	count   keyCount
	pending pendingSubjects

	given, stored row.Fields
	reader        snapshot.Reader
	hashes        [touchRows]uint64
}

type addedKey struct{ hash, position uint64 }

type savepoint struct {
	head           head.Mark
	added, journal int
	count          keyCount
}

func (a *admission) begin(b *Book) (err error) {
	a.Book, a.now = b, b.opts.Now()
	a.records, a.added, a.count = a.records[:0], a.added[:0], keyCount{}
	a.start = a.save()
	a.pending = pendingSubjects{indexed: a.start.head.Rows}
	a.durable, err = b.current()
	return err
}

func (a *admission) save() savepoint {
	s := savepoint{head: a.head.Mark(), added: len(a.added), count: a.count}
	if a.balances != nil {
		s.journal = a.balances.Mark()
	}
	return s
}

func (a *admission) undo(s savepoint) {
	for _, key := range a.added[s.added:] {
		a.keyring.remove(key.hash, key.position)
	}
	a.added, a.count = a.added[:s.added], s.count
	if a.balances != nil {
		a.balances.Undo(s.journal)
	}
	a.forgetSubjects(s.head.Rows)
	a.head.Undo(s.head)
}

// abandon takes back the whole group.
func (a *admission) abandon() {
	a.undo(a.start)
	a.end()
}

// settle makes the group visible, once the log has it.
func (a *admission) settle() {
	if n := a.head.Len(); n > a.start.head.Rows {
		last, _ := a.head.At(n - 1)
		a.state.LastID = last.ID()
		a.state.count(a.count)
		if a.balances != nil {
			a.balances.Settle()
		}
		a.publish()
	}
	if a.count.writers > 0 && a.timer == nil {
		a.setTimer()
	}
	a.tendAtlas()
	a.end()
}

func (a *admission) end() {
	clear(a.records)
	a.durable.Release()
	a.durable = nil
}

// admit decides one call. An error means that what it needed could not be read, and leaves no trace of the call.
func (a *admission) admit(c *call) (err error) {
	before := a.save()
	a.head.Begin(eventsRecord, len(c.batch.Items), len(c.batch.Rows))
	refused := -1
	if damage := pages.Guard(func() { refused, err = a.judgeAll(c) }); damage != nil {
		err = damage
	}
	if refused >= 0 {
		abort(c, refused)
	}
	if err != nil || refused >= 0 && c.mode == Atomic || a.head.Len() == before.head.Rows {
		a.undo(before)
		return err
	}
	a.records = append(a.records, a.head.Record())
	return nil
}

const (
	// touchRows is how many events' accounts, or calls' keys, are loaded ahead at a time.
	touchRows = 128
	// keysAhead is how many of a call's keys load while as many are judged.
	keysAhead = 8
)

func (a *admission) touchKeys(items []row.Item) {
	for i := range items {
		a.hashes[i] = items[i].KeyHash
	}
	a.keyring.touch(a.hashes[:len(items)])
}

func (a *admission) touchAccounts(batch *row.Batch, from, to int) {
	if a.balances == nil {
		return
	}
	var moves [touchRows]row.Moves
	for i := from; i < to; i++ {
		if batch.Items[i].Malformed() == "" {
			batch.Row(i).Split(&a.given)
			moves[i-from] = a.given.Moves
		}
	}
	a.balances.Foresee(moves[:to-from])
}

// touchFirsts loads ahead the slot of each call's first key, which for a crowd of writers is its only one.
func (a *admission) touchFirsts(group []*call) {
	hashes := a.hashes[:0]
	for _, c := range group[:min(len(group), touchRows)] {
		if len(c.batch.Items) > 0 {
			hashes = append(hashes, c.batch.Items[0].KeyHash)
		}
	}
	a.keyring.touch(hashes)
}

// judgeAll returns the refused event that ended the call, or -1.
func (a *admission) judgeAll(c *call) (refused int, err error) {
	items := c.batch.Items
	for i := range items {
		if i%touchRows == 0 && len(items) > 1 {
			a.tendAtlas()
			a.touchAccounts(c.batch, i, min(i+touchRows, len(items)))
		}
		if i%keysAhead == 0 && i+keysAhead < len(items) {
			a.touchKeys(items[i+keysAhead : min(i+2*keysAhead, len(items))])
		}
		if err := a.judge(&items[i], c.batch.Row(i), &c.results[i]); err != nil {
			return -1, err
		}
		if c.mode != Each && !c.results[i].Verdict.OK() {
			return i, nil
		}
	}
	return -1, nil
}

// abort gives their verdicts to the other events of a call that a refusal ended.
// They are not judged, since they may fail only because of it, but those that are malformed say so.
func abort(c *call, refused int) {
	for i := range c.results {
		switch problem := c.batch.Items[i].Malformed(); {
		case i == refused || i < refused && c.mode != Atomic:
		case problem != "":
			c.results[i] = api.Result{Verdict: api.Malformed, Detail: problem}
		default:
			c.results[i] = api.Result{Verdict: api.Aborted}
		}
	}
}

func (a *admission) judge(item *row.Item, r row.Row, result *api.Result) error {
	if problem := item.Malformed(); problem != "" {
		*result = api.Result{Verdict: api.Malformed, Detail: problem}
		return nil
	}
	f := &a.given
	r.Split(f)
	if known, err := a.recognise(item, result); known || err != nil {
		return err
	}

	if problem := a.refusesMoves(f.Moves); problem != "" {
		*result = api.Result{Verdict: api.Malformed, Detail: problem}
		return nil
	}

	before, position := a.head.Mark(), a.head.End()
	stored := a.head.Add(a.withoutErased(a.stamp(r)))
	verdict, detail, err := a.checkConditions(item.Extra, stored)
	if err == nil && verdict == api.Applied && len(f.Moves) > 0 {
		if err = a.loadBalances(); err == nil {
			verdict, detail = a.balances.Admit(f.Moves)
		}
	}
	if err != nil || verdict != api.Applied {
		a.head.Undo(before)
		*result = api.Result{Verdict: verdict, Detail: detail}
		return err
	}
	if len(f.Key) > 0 {
		a.keyring.add(item.KeyHash, position, f.Flags)
		a.added = append(a.added, addedKey{item.KeyHash, position})
		a.count.add(f.Flags)
	}
	*result = api.Result{Verdict: api.Applied, ID: id.ID{Brand: a.brand, N: stored.ID()}, Subject: value.Borrow(r.Subject()).Text()}
	if len(stored) < len(r) {
		result.Detail = "the subject has been erased, so this event's data and actor are not kept"
	}
	return nil
}

func (a *admission) refusesMoves(moves row.Moves) (problem string) {
	switch {
	case len(moves) == 0:
		return ""
	case a.state.Retain > 0:
		return "moves: this book drops old events, which would change its balances"
	case !a.isHome(&a.rules.home):
		return fmt.Sprintf("moves: only the book's home, %s, accepts them; if it is gone for good, promote this store", &a.rules.home)
	default:
		return ""
	}
}

// withoutErased returns a row as it may be stored.
func (a *admission) withoutErased(r row.Row) row.Row {
	if len(a.rules.erased) == 0 || !a.rules.erased[string(r.Subject())] {
		return r
	}
	var f row.Fields
	r.Split(&f)
	f.Erase()
	return f.Append(nil)
}

// recognise gives a result if the book already has the event, or another under its key.
func (a *admission) recognise(item *row.Item, result *api.Result) (known bool, err error) {
	if item.Extra != nil && item.Extra.PriorID != "" {
		if known, err = a.findPrior(item.Extra.PriorID); err != nil {
			return false, err
		}
	}
	difference := ""
	if !known && len(a.given.Key) > 0 {
		known, difference, err = a.findKey(item.KeyHash)
	}
	first := id.ID{Brand: a.brand, N: a.stored.ID}
	switch {
	case !known:
	case difference == "":
		*result = api.Result{Verdict: api.Replayed, ID: first, Subject: string(a.stored.Subject)}
	default:
		*result = api.Result{Verdict: api.KeyReused, Detail: fmt.Sprintf("the key already names %s, and %s", first, difference)}
	}
	return known, err
}

// findPrior reads into stored the event with an id, if it is the given one.
func (a *admission) findPrior(text string) (bool, error) {
	prior, err := id.Parse(text)
	if err != nil || prior.Brand != a.brand {
		return false, nil // some other system's id
	}
	ref, found, err := a.durable.ByID(prior.N)
	if !found {
		return false, err
	}
	a.reader.Fields(ref, &a.stored)
	return row.SameStored(&a.stored, &a.given), nil
}

// stamp writes into a new row its id, and what the writer left for the id to give.
func (a *admission) stamp(r row.Row) row.Row {
	n := a.minter.Next(a.now)
	r.SetID(n)
	if r.Flags()&row.NoSubject != 0 {
		_, _ = id.ID{Brand: a.brand, N: n}.AppendText(r.Subject()[:0]) // the row has room for exactly this
	}
	if r.Flags()&row.NoAt != 0 {
		if at := id.UnixMilli(n); at-a.now.UnixMilli() <= time.Minute.Milliseconds() {
			r.SetAt(at * int64(time.Millisecond))
		} else {
			r.SetAt(a.now.UnixNano())
		}
	}
	return r
}

func (a *admission) loadBalances() error {
	if a.balances != nil {
		return nil
	}
	// The group has no moves yet, or this would have run already.
	balances := new(ledger.Balances)
	if err := a.durable.AddMoves(&balances.Sheet, ""); err != nil {
		return err
	}
	a.balances = balances
	return nil
}
