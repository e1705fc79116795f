package render_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
)

func draw(t *testing.T, terminal render.Terminal, f func(*render.Screen) error) string {
	t.Helper()
	var out strings.Builder
	screen := render.NewScreen(&out, terminal)
	if err := f(screen); err != nil {
		t.Fatal(err)
	}
	if err := screen.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOnlyATerminalShortensText(t *testing.T) {
	long := strings.Repeat("東京👩‍👩‍👧", 30)
	table := func(s *render.Screen) error {
		table := s.Table("text", "n")
		defer table.End()
		return table.Row(render.Plain.Text(long), render.Plain.Number("12345678901234567890"))
	}
	if got := draw(t, render.Terminal{}, table); !strings.Contains(got, long) {
		t.Errorf("a pipe got %q", got)
	}
	got := draw(t, render.Terminal{Width: 41}, table)
	for line := range strings.SplitSeq(strings.TrimSpace(got), "\n") {
		if uniseg.StringWidth(line) != 41 || !strings.Contains(got, "…  12345678901234567890") {
			t.Errorf("%q takes %d columns", line, uniseg.StringWidth(line))
		}
	}
}

func TestALongTableIsNotHeldBack(t *testing.T) {
	var out strings.Builder
	table := render.NewScreen(&out, render.Terminal{}).Table("n")
	for n := range 100_000 {
		if err := table.Row(render.Plain.Format("%d", n)); err != nil {
			t.Fatal(err)
		}
	}
	if lines := strings.Count(out.String(), "\n"); lines < 80_000 {
		t.Errorf("only %d lines were written before the end", lines)
	}
}

func TestColourIsOnlyWhereWanted(t *testing.T) {
	line := func(s *render.Screen) error {
		s.Line(render.Bad.Text("a\x1b[0m\n\xff\u2066"))
		return nil
	}
	const text = `a\u001b[0m\n` + "\ufffd" + `\u2066`
	if got := draw(t, render.Terminal{Width: 80, ANSI: true}, line); got != text+"\n" {
		t.Errorf("without colour: %q", got)
	}
	if got := draw(t, render.Terminal{Width: 80, ANSI: true, Colour: true}, line); got != "\x1b[31m"+text+"\x1b[0m\n" {
		t.Errorf("with colour: %q", got)
	}
}

func TestJSONOnATerminalKeepsItsMeaning(t *testing.T) {
	const want = "\u009b\u202e\x7f東\n"
	line := draw(t, render.Terminal{Width: 80}, func(s *render.Screen) error { return s.JSON(want) })
	var got string
	if err := json.Unmarshal([]byte(line), &got); err != nil || got != want || strings.ContainsAny(line, "\u009b\u202e\x7f") {
		t.Errorf("%q reads as %q, %v", line, got, err)
	}
}

func TestAChartShowsEmptyBucketsAsGaps(t *testing.T) {
	stats := api.Table{Columns: []string{"month(at)", "count()"}}
	for _, month := range []int{1, 2, 4} {
		stats.Rows = append(stats.Rows, []json.RawMessage{fmt.Appendf(nil, `"2026-%02d-01T00:00:00Z"`, month), fmt.Append(nil, month)})
	}
	got := draw(t, render.Terminal{Width: 80}, func(s *render.Screen) error { return s.Stats(stats, 1, 3) })
	for _, want := range []string{"4 │            ████\n", "0 │████████    ████\n", "2026-01  2026-04\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestALongTimelineKeepsItsOrder(t *testing.T) {
	var story api.Story
	for i := range 10_000 {
		story.Timeline = append(story.Timeline, api.Step{At: time.Unix(int64(i), 0), Data: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	var out strings.Builder
	screen := render.NewScreen(&out, render.Terminal{})
	screen.Story(story, nil)
	if err := screen.Flush(); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for i := range story.Timeline {
		var found bool
		if _, rest, found = strings.Cut(rest, fmt.Sprintf(" n=%d\n", i)); !found {
			t.Fatalf("step %d is missing or out of place", i)
		}
	}
}
