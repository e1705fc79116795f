package local

import (
	"context"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/snapshot"
)

// Erase implements api.Book.
func (b *Book) Erase(ctx context.Context, subject string) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	defer b.Stages.Forget()
	events, err := b.Engine.Erase(subject)
	return int64(events), err
}

// Erasures implements api.Book.
func (b *Book) Erasures(context.Context) ([]api.Erasure, error) { return b.Engine.Erasures() }

// Promote implements api.Book.
func (b *Book) Promote(context.Context) error {
	defer b.store.stir() // hooks may have been waiting for it
	return b.Engine.Promote()
}

// Receive merges in a replica's parcel.
func (b *Book) Receive(parcel *engine.Parcel) (engine.Receipt, error) {
	receipt, err := b.Engine.Receive(parcel)
	if err != nil || receipt.Erasures > 0 {
		b.Stages.Forget()
	}
	return receipt, err
}

// Breaches lists those of the subjects that break a require guard now.
func (b *Book) Breaches(ctx context.Context, subjects []string) ([]api.Breach, error) {
	return Read(b, func(s *snapshot.Snapshot, now int64) (breaches []api.Breach, err error) {
		if len(s.Processes) == 0 {
			return nil, nil
		}
		checker, err := condition.New([]byte(s.Processes[len(s.Processes)-1].Definition), s.Zone)
		if err != nil {
			return nil, err
		}
		var refs []snapshot.Ref
		var rows condition.Rows
		for _, subject := range subjects {
			if refs, _, err = s.Subject(refs[:0], []byte(subject), 0); err != nil {
				return nil, err
			}
			err = pages.Guard(func() {
				var reader snapshot.Reader
				rows = rows[:0]
				for _, ref := range refs {
					rows = append(rows, reader.Row(ref))
				}
				if unmet := checker.Unmet(rows, []byte(subject), now); unmet != "" {
					breaches = append(breaches, api.Breach{Subject: subject, Require: unmet})
				}
			})
			if err != nil {
				return nil, err
			}
		}
		return breaches, ctx.Err()
	})
}
