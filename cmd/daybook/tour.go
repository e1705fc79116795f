package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/render"
)

// A tour runs real commands, each under its command line. It keeps its first error.
type tour struct {
	*app
	book string
	// hasProcess tells that the book's process is already the demo's.
	hasProcess bool
	err        error
}

func (t *tour) run(ctx context.Context, dir string) error {
	history, process := filepath.Join(dir, "orders.jsonl"), filepath.Join(dir, "orders.yaml")
	if err := errors.Join(writeDemoHistory(history), os.WriteFile(process, []byte(orders.Process), 0o600)); err != nil {
		return err
	}
	if err := t.withStore(ctx, creating, func(store api.Store) error { return t.chooseBook(ctx, store) }); err != nil {
		return err
	}

	t.say("Six months of made-up orders. Each event says what happened; none says what stage an order is in.")
	t.step(ctx, "", "import", t.book, history)
	t.step(ctx, "", "compact", t.book)
	t.say("A process says what the stages mean. Daybook derives them, for now or for any day in the past.")
	if !t.hasProcess {
		t.step(ctx, "", "process", "set", t.book, process)
	}
	t.step(ctx, "", "board", t.book, "--as-of", demoDay)
	t.say("An order is late if it has not shipped 48 hours after payment. No job had to notice this one.")
	t.step(ctx, "", "show", t.book, t.lateOrder(ctx))
	t.say("Any path in the data can be filtered. What cannot match is never read.")
	t.step(ctx, "", "events", t.book, "--where", "http.status >= 500", "--explain")
	t.say("A client sends an event again. Its key is known, so nothing changes.")
	t.step(ctx, demoEvent, "append", t.book)

	t.say("The book is yours to explore:")
	for _, args := range [][]string{
		{"subjects", t.book, "--stage", "late"},
		{"stats", t.book, "--by", "week(at)", "--select", "sum(amount)"},
		{"process", "get", t.book},
		{"drop", t.book},
	} {
		if t.err == nil {
			t.out.Line(render.Accent.Text("  " + t.commandLine(args...)))
		}
	}
	return t.err
}

func writeDemoHistory(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, demoEvent+"\n")
	return errors.Join(err, orders.Write(file, demoEvents-1, demoSeed), file.Close())
}

func (t *tour) chooseBook(ctx context.Context, store api.Store) error {
	name, book, err := demoBook(ctx, store, func(key string) bool { return key == demoKey })
	if t.book = name; book != nil {
		process, err := book.Process(ctx, api.Bound{})
		t.hasProcess = err == nil && process.Definition == orders.Process
	}
	return err
}

// demoBook finds the book of an earlier run by the key of its first event, or else the first free name.
func demoBook(ctx context.Context, store api.Store, isOurs func(key string) bool) (name string, found api.Book, err error) {
	for n := 1; ; n++ {
		if name = "demo"; n > 1 {
			name = fmt.Sprintf("demo-%d", n)
		}
		book, err := store.Book(ctx, name)
		if errors.Is(err, api.ErrNotFound) {
			return name, nil, nil
		}
		if err != nil {
			return "", nil, err
		}
		for first, err := range book.Events(ctx, api.Query{List: api.List{Limit: 1}}) {
			if err != nil {
				return "", nil, err
			}
			if isOurs(first.Key) {
				return name, book, nil
			}
		}
	}
}

// lateOrder finds an order that is late and has never shipped.
func (t *tour) lateOrder(ctx context.Context) (name string) {
	if t.err != nil {
		return ""
	}
	t.err = t.withBook(ctx, reading, t.book, func(book openBook) error {
		query := api.SubjectQuery{Stage: "late", Where: `not seen("shipped")`, List: api.List{Limit: 1}}
		return each(book.Subjects(ctx, query), func(order api.Subject) error {
			name = order.Subject
			return nil
		})
	})
	return name
}

func (t *tour) say(text string) {
	if t.err == nil {
		t.out.Line(render.Dim.Text("# " + text))
	}
}

func (t *tour) step(ctx context.Context, input string, args ...string) {
	if t.err != nil {
		return
	}
	line := t.commandLine(args...)
	if input != "" {
		line = "echo " + shellWord(input) + " | " + line
	}
	t.out.Line(render.Accent.Text("$ " + line))
	if t.err = t.out.Flush(); t.err != nil {
		return
	}
	step := app{in: strings.NewReader(input), out: t.out, notes: t.notes, store: t.store, token: t.token, guided: true}
	_, t.err = step.execute(ctx, args)
	t.out.Line()
}
