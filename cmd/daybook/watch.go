package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/row"
)

// streamFlags choose a stream, and where to join it.
type streamFlags struct {
	stages       bool
	where, after string
}

func (f *streamFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.stages, "stages", false, "follow stage changes rather than events")
	cmd.Flags().StringVar(&f.where, "where", "", "keep what matches a `FILTER`; a change has subject, stage, change and at")
	cmd.Flags().StringVar(&f.after, "after", "", "begin after this `CURSOR`, or at the 'start', rather than now")
}

func (a *app) watchCommand() *cobra.Command {
	w := watcher{app: a}
	var stream streamFlags
	cmd := &cobra.Command{
		Use:   "watch BOOK",
		Short: "Follow events or stage changes as they happen",
		Long: `Print a book's events as they arrive or, with --stages, each stage that a subject enters
or leaves, deadlines included. It needs no server, and does not keep writers out.

With --json each line has a cursor. Give the last one to --after, and nothing is missed
or repeated.`,
		Example: `  daybook watch orders
  daybook watch orders --stages --where 'stage == "late" and change == "entered"'
  daybook watch orders --after start --once --json`,
		SuggestFor: []string{"follow", "subscribe"},
		RunE: func(cmd *cobra.Command, args []string) error {
			w.book, w.query = args[0], api.WatchQuery{Stages: stream.stages, Where: stream.where, After: stream.after, Once: w.query.Once}
			return w.run(cmd.Context())
		},
	}
	stream.add(cmd)
	cmd.Flags().BoolVar(&w.query.Once, "once", false, "stop when there is no more for now")
	cmd.Flags().BoolVar(&w.cursors, "cursors", false, "with --json, also print a line when only the cursor has moved")
	return cmd
}

// A watcher is one run of watch.
type watcher struct {
	*app
	book    string
	query   api.WatchQuery
	cursors bool
	// cursor is that of the last update that was printed.
	cursor string
	line   []byte
}

func (w *watcher) run(ctx context.Context) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	streamed := false
	err := w.withBook(ctx, reading, w.book, func(book openBook) error {
		if !w.query.Stages {
			w.warnAbout(ctx, book, "", w.query.Where)
		}
		if streamed = isURL(w.store); !streamed {
			return nil
		}
		return each(book.Watch(ctx, w.query), func(u api.Update) error { return w.print(u) })
	})
	if err == nil && !streamed {
		err = w.poll(ctx)
	}
	if ctx.Err() != nil {
		err = nil
	}
	if err == nil && w.cursor != "" {
		w.hint("To go on from here, add: --after %s", w.cursor)
	}
	return err
}

// poll follows a store in a directory by visiting it, since holding it would keep
// every writer out. That also lets a server start or stop there meanwhile.
func (w *watcher) poll(ctx context.Context) error {
	const shortestPause = 150 * time.Millisecond
	for {
		start := time.Now()
		updates, more, err := w.visit(ctx, reading)
		if errors.Is(err, api.ErrReadOnly) { // there are stage changes to record
			updates, more, err = w.visit(ctx, writing)
		}
		pause := min(max(shortestPause, 4*time.Since(start)), 5*shortestPause)
		if err := w.print(updates...); err != nil {
			return err
		}
		if w.query.After = cmp.Or(w.cursor, w.query.After); err != nil || (w.query.Once && !more) {
			return err
		}
		if more {
			continue
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// visit only collects, so that the store is free again before output that may block.
func (w *watcher) visit(ctx context.Context, mode access) (updates []api.Update, more bool, err error) {
	const mostBytes, updateBytes = 16 << 20, 256
	silent, query := *w.app, w.query
	silent.notes, query.Once = render.NewScreen(io.Discard, render.Terminal{}), true
	served, size := false, 0
	err = silent.withStore(ctx, mode, func(store api.Store) error {
		_, served = store.(*client.Store)
		book, err := store.Book(ctx, w.book)
		if err != nil {
			return err
		}
		for u, err := range book.Watch(ctx, query) {
			if err != nil {
				return err
			}
			if updates, size = append(updates, u), size+updateBytes; u.Event != nil {
				size += len(u.Event.Data) + updateBytes*len(u.Event.Moves)
			}
			if more = size > mostBytes; more {
				break
			}
		}
		return nil
	})
	if served && !w.query.Once && client.IsTemporary(err) {
		err = nil // the server is going away, and the next visit will do without
	}
	return updates, more, err
}

func (w *watcher) print(updates ...api.Update) error {
	for _, u := range updates {
		w.write(u)
	}
	return w.out.Flush()
}

func (w *watcher) write(u api.Update) {
	first, moved := w.cursor == "", u.Cursor != w.cursor
	switch w.cursor = u.Cursor; {
	case !moved:
	case !w.json:
		if first && !w.query.Once {
			w.hint("Watching %s. Ctrl-C stops.", w.book)
		}
		w.out.Update(u)
	case u.Event != nil || u.Change != nil || w.cursors:
		w.line = row.AppendUpdateJSON(w.line[:0], &u)
		if w.line = w.line[:len(w.line)-1]; len(w.line) > 1 {
			w.line = append(w.line, ',')
		}
		w.line = append(strconv.AppendQuote(append(w.line, `"cursor":`...), u.Cursor), "}\n"...)
		_, _ = w.out.Raw().Write(w.line) // the screen keeps a failure for Flush
	}
}
