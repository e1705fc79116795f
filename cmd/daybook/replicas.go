package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/replica"
)

// withPeer opens a store to write to, for the length of a call.
func (a *app) withPeer(ctx context.Context, place, token string, use func(replica.Peer) error) error {
	store, err := a.openAt(ctx, place, token, writing)
	if err != nil {
		return err
	}
	peer, err := replica.Of(store)
	if err == nil {
		err = use(peer)
	}
	return errors.Join(err, store.Close())
}

func (a *app) cloneCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clone SRC",
		Short: "Make a replica of a store, to work apart and sync later",
		Long: `Make a replica of the store at a directory or URL, in the empty directory that --store names.
It gets a node number of its own, every book, and no tokens or hooks. It takes any event
but those with moves, which only a book's home accepts.`,
		Example: "  daybook clone /srv/office --store ./ship\n  DAYBOOK_TOKEN=… daybook clone https://daybook.example.com",
		RunE: func(cmd *cobra.Command, args []string) error {
			if isURL(a.store) {
				return usagef("a clone is made in a directory: name one with --store")
			}
			return a.withPeer(cmd.Context(), args[0], a.secret(), func(source replica.Peer) error { return a.clone(cmd.Context(), source) })
		},
	}
}

func (a *app) clone(ctx context.Context, source replica.Peer) error {
	store, err := replica.Clone(ctx, source, a.store, engine.Options{})
	if err != nil {
		return err
	}
	books, err := store.Books(ctx)
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	made := struct {
		Node   int   `json:"node"`
		Books  int   `json:"books"`
		Events int64 `json:"events"`
	}{Node: store.Engine.Node(), Books: len(books)}
	for _, book := range books {
		made.Events += book.Events
	}
	if a.json {
		return a.out.JSON(made)
	}
	a.out.Line(render.Plain.Format("Cloned %s in %s into %s, which is node %d.",
		render.Plural(made.Events, "event"), render.Plural(int64(made.Books), "book"), a.store, made.Node))
	return nil
}

func (a *app) syncCommand() *cobra.Command {
	var options api.SyncOptions
	var token string
	cmd := &cobra.Command{
		Use:   "sync OTHER",
		Short: "Exchange with a replica what each side lacks",
		Long: `Exchange events, processes and erasures with the replica at a directory or URL, both ways.
It can be interrupted and repeated. It reports keys that now name two different events,
and subjects that now break a require guard. If the two stores cannot be merged, it stops
before it writes and says how to mend them.`,
		Example:    "  daybook sync /srv/office\n  DAYBOOK_TOKEN=… daybook sync https://daybook.example.com",
		SuggestFor: []string{"merge", "pull", "push"},
		RunE: func(cmd *cobra.Command, args []string) error {
			// One server's token is never shown to another.
			if token = cmp.Or(token, os.Getenv("DAYBOOK_OTHER_TOKEN")); token == "" && !isURL(a.store) {
				token = a.secret()
			}
			return a.withBoth(cmd.Context(), args[0], token, func(here, there replica.Peer) error {
				reports, err := replica.Sync(cmd.Context(), here, there, options)
				if a.json {
					return errors.Join(err, jsonLines(a.out, reports))
				}
				for _, report := range reports {
					a.out.Synced(report)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&options.Handover, "handover", false, "let a book's home give way to a store that was promoted later, if that has every move")
	cmd.Flags().StringVar(&token, "other-token", "", "the `SECRET` for OTHER, if --store is a URL too; safer in DAYBOOK_OTHER_TOKEN")
	return cmd
}

// withBoth opens this store and another in the order of their real paths, so that two syncs never wait for each other.
func (a *app) withBoth(ctx context.Context, other, token string, use func(here, there replica.Peer) error) error {
	if sameStore(a.store, other) {
		return usagef("a store cannot be synced with itself: name a replica, which daybook clone makes")
	}
	if realPath(a.store) < realPath(other) {
		return a.withPeer(ctx, a.store, a.secret(), func(here replica.Peer) error {
			return a.withPeer(ctx, other, token, func(there replica.Peer) error { return use(here, there) })
		})
	}
	return a.withPeer(ctx, other, token, func(there replica.Peer) error {
		return a.withPeer(ctx, a.store, a.secret(), func(here replica.Peer) error { return use(here, there) })
	})
}

// sameStore compares lock files, since a copy that was made with hard links shares its original's.
func sameStore(a, b string) bool {
	lockA, errA := os.Stat(filepath.Join(a, "lock"))
	lockB, errB := os.Stat(filepath.Join(b, "lock"))
	return realPath(a) == realPath(b) || errA == nil && errB == nil && os.SameFile(lockA, lockB)
}

// realPath returns a URL, or a place that does not exist, as it is.
func realPath(place string) string {
	path, err := filepath.Abs(place)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return place
	}
	return path
}

func (a *app) promoteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "promote BOOK",
		Short: "Make this store the one that accepts a book's moves",
		Long: `Make this store the book's home, the one store that accepts its moves. Use it after a
restore, or when the home is gone for good.

If the former home takes another move, or has one that this store lacks, the two can
never be synced. To move a home that still works: stop its moves, sync, promote, and
then sync --handover.`,
		Example: "  daybook promote orders",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBook(cmd.Context(), writing, args[0], func(book openBook) error {
				if err := book.Promote(cmd.Context()); err != nil {
					return err
				}
				info, err := book.Info(cmd.Context())
				switch was := book.info; {
				case err != nil:
					return err
				case a.json:
					return a.booksJSON(info)
				case was.Elsewhere == "":
					a.out.Line(render.Plain.Format("This store is already the home of %s.", info.Name))
				default:
					a.out.Line(render.Plain.Format("This store is now the home of %s. Node %d (%s) must take no more moves.", info.Name, was.Home, was.Elsewhere))
				}
				return nil
			})
		},
	}
}
