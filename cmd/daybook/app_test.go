package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/render"
)

// A user runs commands in this process, on a store of their own.
type user struct {
	t        *testing.T
	store    string
	terminal render.Terminal
}

type outcome struct {
	status     int
	out, notes string
}

func newUser(t *testing.T) user { return user{t: t, store: filepath.Join(t.TempDir(), "store")} }

func (u user) atTerminal() user {
	u.terminal = render.Terminal{Width: 100, Height: 20}
	return u
}

func (u user) try(ctx context.Context, input string, args ...string) outcome {
	var out, notes bytes.Buffer
	a := app{
		in: strings.NewReader(input), interactive: u.terminal.IsTerminal(), store: u.store,
		out: render.NewScreen(&out, u.terminal), notes: render.NewScreen(&notes, u.terminal),
	}
	status := a.run(ctx, args)
	return outcome{status, out.String(), notes.String()}
}

func (u user) pipe(input string, args ...string) outcome {
	u.t.Helper()
	got := u.try(u.t.Context(), input, args...)
	if got.status != 0 {
		u.t.Fatalf("%q: status %d: %s", args, got.status, got.notes)
	}
	return got
}

func (u user) run(args ...string) string {
	u.t.Helper()
	return u.pipe("", args...).out
}

// expect checks that a command prints some text.
func (u user) expect(want string, args ...string) {
	u.t.Helper()
	if got := u.run(args...); !strings.Contains(got, want) {
		u.t.Errorf("%q printed\n%s\nwithout\n%s", args, got, want)
	}
}

func decode[T any](u user, args ...string) (answers []T) {
	u.t.Helper()
	for line := range strings.Lines(u.run(append(args, "--json")...)) {
		var answer T
		if err := json.Unmarshal([]byte(line), &answer); err != nil {
			u.t.Fatalf("%q printed %q: %v", args, line, err)
		}
		answers = append(answers, answer)
	}
	return answers
}

func numbered(events int) string {
	var lines strings.Builder
	for n := range events {
		fmt.Fprintf(&lines, `{"subject":"s%03d","type":"t","at":"2026-01-%02dT00:00:00Z"}`+"\n", n, n%28+1)
	}
	return lines.String()
}

func TestFollowingThePagesShowsEveryRowOnce(t *testing.T) {
	u := newUser(t)
	u.pipe(numbered(40), "import", "b", "-")
	u.pipe("stages: [{name: all}]", "process", "set", "b", "-")
	subjects, hint := regexp.MustCompile(`\bs\d{3}\b`), regexp.MustCompile(`add (--\S+) (\w+),`)
	for _, line := range []string{"events b", "events b --newest", "events b --select subject", "subjects b", "subjects b --newest --select subject"} {
		args := strings.Fields(line)
		want := subjects.FindAllString(u.run(args...), -1)
		var got []string
		pages := 0
		for pages < 10 {
			pages++
			page := u.atTerminal().pipe("", args...)
			got = append(got, subjects.FindAllString(page.out, -1)...)
			next := hint.FindStringSubmatch(page.notes)
			if next == nil {
				break
			}
			args = append(args, next[1:]...)
		}
		if pages != 3 || len(want) != 40 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: %d pages gave %v, want 3 with %v", line, pages, got, want)
		}
	}
	if lines := strings.Count(u.atTerminal().run("events", "b", "--json"), "\n"); lines != 40 {
		t.Errorf("--json on a terminal listed %d events", lines)
	}
	u.atTerminal().expect("count() by day", "stats", "b", "--by", "day(at)")
}

func TestUsersTextNeverSteersTheTerminal(t *testing.T) {
	const nasty, spelled = "x\x1b[2J\u009b\u202e\r\a", `x\u001b[2J\u009b\u202e\r\u0007`
	event := strings.ReplaceAll(`{"subject":"N","type":"N","actor":"N","key":"N","data":{"N":"N"},`+
		`"moves":[{"from":"world/a","to":"b","asset":"EUR","amount":1}]}`, "N", spelled)
	u := newUser(t).atTerminal()
	u.run("create", "b")
	stored := u.pipe(event, "append", "b")
	u.pipe(`{stages: [{name: a, when: "false", hint: "`+spelled+`"}]}`, "process", "set", "b", "-")
	for _, args := range [][]string{
		{"events", "b"}, {"events", "b", "--json"}, {"events", "b", "--select", "subject, type"}, {"get", strings.Fields(stored.out)[1]},
		{"stats", "b", "--by", "type"}, {"fields", "b"}, {"subjects", "b"}, {"show", "b", nasty}, {"show", "b", nasty, "--json"},
		{"statement", "b", "b"}, {"export", "b"}, {"export", "b", "--format", "csv"}, {"process", "draft", "b"},
		{"import", "b", nasty}, {"events", "b", "--" + nasty}, {"events", "b", "--where", "`" + nasty + "y` > 1"},
	} {
		got := u.try(t.Context(), "", args...)
		all := stored.out + got.out + got.notes
		if strings.ContainsAny(all, "\x1b\u009b\u202e\r\a") || !strings.Contains(got.out+got.notes, `x\`) {
			t.Errorf("%q printed %q", args, all)
		}
	}
}

func TestDropAsks(t *testing.T) {
	u := newUser(t).atTerminal()
	u.pipe(numbered(2), "import", "b", "-")
	for _, answer := range []string{"", "\n", "no\n"} {
		if got := u.try(t.Context(), answer, "drop", "b"); got.status != 1 || !strings.Contains(got.notes, "b and its 2 events") {
			t.Errorf("answering %q: %+v", answer, got)
		}
	}
	u.expect("2", "events", "b", "--count")
	u.pipe("y\n", "drop", "b")
	if books := u.run("books", "--json"); books != "" {
		t.Errorf("left %s", books)
	}
}

func TestAnInterruptionLeavesNoHalfFile(t *testing.T) {
	u, dir := newUser(t), t.TempDir()
	u.pipe(numbered(2), "import", "b", "-")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, args := range [][]string{
		{"export", "b", "--output", filepath.Join(dir, "out.csv")},
		{"import", "b", "-", "--rejects", filepath.Join(dir, "bad.jsonl")},
	} {
		got := u.try(ctx, numbered(9), args...)
		left, err := os.ReadDir(dir)
		if got.status != 1 || !strings.Contains(got.notes, "interrupted") || len(left) > 0 || err != nil {
			t.Errorf("%q: %+v, leaving %v (%v)", args, got, left, err)
		}
	}
}

func TestExitStatus(t *testing.T) {
	u := newUser(t)
	u.run("create", "b")
	for line, want := range map[string]int{
		"": 0, "--help": 0, "process": 0, "events b": 0, "completion bash": 0,
		"events c": 1, "create b": 1, "board b": 1, "events b --where >": 1, "id decode x": 1, "drop b": 1,
		"bord": 2, "process sett": 2, "completion tcsh": 2, "events": 2, "events b c": 2, "events b --nope": 2, "events b --limit -1": 2,
		"events b --since soon": 2, "events b --subject=": 2, "alter b": 2, "alter b --retry-window 0s": 2, "create c --tz Mars": 2,
		"export b --format xml": 2, "stats b --as-of 2026-01-01": 2,
	} {
		// Never nil, which would make cobra read the test's own arguments.
		if got := u.try(t.Context(), "", append([]string{}, strings.Fields(line)...)...); got.status != want {
			t.Errorf("daybook %s: status %d, want %d: %s", line, got.status, want, got.notes)
		}
	}
}
