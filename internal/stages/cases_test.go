package stages_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

// Each case is read through the library: from the index and afresh, in the head and in a block.
func TestSharedCases(t *testing.T) {
	for _, c := range reference.FoldCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			ctx := t.Context()
			options := engine.Options{Create: true, FS: crashfs.New(1), Inline: true, Now: func() time.Time { return c.Now }}
			store := must.Get(local.Open(ctx, "/store", options))
			defer func() { must.Do(store.Close()) }()
			book := must.Get(store.Create(ctx, "cases", api.Settings{Zone: c.TZ}))
			must.Get(book.SetProcess(ctx, string(reference.JSON(c.Process))))
			must.Get(book.Board(ctx, api.Clocks{})) // so that the index has to catch up
			subject := must.Get(book.AppendJSON(ctx, reference.JSONLines(c.Events), api.AppendOptions{}))[0].Subject
			for range 2 {
				checkCase(t, book, subject, api.Clocks{}, c.Want)
				checkCase(t, book, subject, api.Clocks{Now: c.Now}, c.Want)
				must.Do(book.Compact(ctx))
			}
		})
	}
}

func checkCase(t *testing.T, book api.Book, subject string, clocks api.Clocks, want reference.Result) {
	t.Helper()
	var got reference.Result
	story := reference.JSON(must.Get(book.Show(t.Context(), subject, clocks)))
	if must.Do(json.Unmarshal(story, &got)); !got.Equal(want) {
		t.Errorf("show gives %s, want %s", story, reference.JSON(want))
	}
	list := must.Get(lists.Collect(book.Subjects(t.Context(), api.SubjectQuery{Clocks: clocks})))
	if len(list) != 1 || !slices.Equal(list[0].Current, want.Current) || !slices.Equal(list[0].Reached, want.Reached) {
		t.Errorf("subjects gives %v, want current %v and reached %v", list, want.Current, want.Reached)
	}
	var current, reached []string
	for _, stage := range must.Get(book.Board(t.Context(), clocks)).Stages {
		current = append(current, slices.Repeat([]string{stage.Name}, int(stage.Current))...)
		reached = append(reached, slices.Repeat([]string{stage.Name}, int(stage.Reached))...)
	}
	if !slices.Equal(current, want.Current) || !slices.Equal(reached, want.Reached) {
		t.Errorf("the board has current %v and reached %v, want %v and %v", current, reached, want.Current, want.Reached)
	}
}
