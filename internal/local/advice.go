package local

import (
	"context"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
)

// Advice lists what may surprise whoever asked a question: names in its draft
// that the book has never held and, if it folds subjects under clocks, postdated
// events. It passes over errors, which the question itself reports in better words.
func Advice(ctx context.Context, book api.Book, draft api.Draft, clocks *api.Clocks) (warnings []string) {
	draft.Expressions = slices.DeleteFunc(slices.Clone(draft.Expressions), func(text string) bool { return text == "" })
	if draft.Process != "" || len(draft.Expressions) > 0 {
		warnings, _ = book.Warnings(ctx, draft)
	}
	if clocks != nil && hasPostdated(ctx, book, clocks) {
		warnings = append(warnings, "the book has events dated after now, and they count here: --as-of leaves them out")
	}
	return warnings
}

func hasPostdated(ctx context.Context, book api.Book, clocks *api.Clocks) bool {
	now := clocks.Instant()
	if now.IsZero() {
		now = time.Now()
	}
	later := api.Query{Since: now.Add(time.Nanosecond), List: api.List{ToID: clocks.KnownAt, Limit: 1}}
	if !clocks.AsOf.IsZero() {
		later.Until = clocks.AsOf.Add(time.Nanosecond)
	}
	found, err := book.Count(ctx, later)
	return err == nil && found.Count > 0
}
