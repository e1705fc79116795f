package engine

import (
	"encoding/json"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/row"
)

// recordCost is what replaying a record costs beyond its bytes.
const recordCost = 64

// catchUp applies the records that the committer has not seen: at open, or after
// another writer of a shared log got there first. They were decided when they
// were written, so it decides nothing.
func (b *Book) catchUp() error {
	for record, err := range b.log.Read(b.mark) {
		if err != nil {
			return logError(err)
		}
		if damage := pages.Guard(func() { err = b.replay(record.Data) }); damage != nil {
			return damage
		}
		if err != nil {
			return err
		}
		b.mark = record.Mark
		b.backlog += len(record.Data) + recordCost
	}
	if b.state.LastID > b.minter.Last() {
		b.minter = id.NewMinter(b.node, b.state.LastID)
	}
	b.publish()
	return nil
}

func (b *Book) replay(record []byte) error {
	switch kind, body := record[0], record[1:]; kind {
	case eventsRecord:
		b.replayEvents(body)
		b.holdAge()
		return nil
	case noteRecord:
		var n note
		if err := json.Unmarshal(body, &n); err != nil {
			return apierr.Errorf(api.ErrDamaged, "the log of %s has a bad record: %w", b.dir, err)
		}
		return b.applyNote(&n)
	case editionRecord:
		if b.shared != nil {
			return b.replayEdition(body)
		}
	}
	return apierr.Errorf(api.ErrDamaged, "the log of %s has a record of the unknown kind %q", b.dir, record[0])
}

func (b *Book) replayEvents(rows []byte) {
	b.head.Begin(eventsRecord, 0, len(rows))
	var f row.Fields
	var count keyCount
	for len(rows) > 0 {
		var r row.Row
		r, rows = doc.Sized(rows)
		r.Split(&f)
		if len(f.Key) > 0 {
			count.add(f.Flags)
			if !b.opts.ReadOnly {
				b.keyring.add(row.Hash(f.Key), b.head.End(), f.Flags)
			}
		}
		if b.balances != nil {
			b.balances.AddMoves(f.Moves)
		}
		b.head.Add(r)
	}
	b.state.LastID = max(b.state.LastID, f.ID)
	b.state.count(count)
}

func (b *Book) applyNote(n *note) error {
	b.state.apply(n, b.head.End())
	b.keyring.follow(&b.state.Keys)
	// The servers of a cluster all go by the clock of whichever wrote last.
	if ahead := n.Age - b.age(); ahead > 0 || b.shared != nil {
		b.ageAtZero += ahead
	}
	if n.empty() {
		return nil
	}
	return b.followDecrees()
}

func (b *Book) followDecrees() (err error) {
	b.rules, b.checker = b.origin.rules(b.state.Decrees), nil
	b.zone, err = calendar.LoadZone(b.rules.zone)
	return err
}

// age is how long the store has been open in all, or less if it once crashed.
func (b *Book) age() time.Duration { return b.ageAtZero + b.opts.Elapsed() }
