package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/locate"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/spelling"
)

// An access says what a command does to the store.
type access int

const (
	reading access = iota
	writing
	creating // writing, after making the store if it is missing
)

// withStore opens the store for the length of a call. Every command comes through here.
func (a *app) withStore(ctx context.Context, mode access, use func(api.Store) error) error {
	store, err := a.openStore(ctx, mode)
	if err != nil {
		return err
	}
	err = use(store)
	return errors.Join(err, store.Close())
}

// isHostPort spots what would otherwise become a new, local store that its user takes for the server's.
func isHostPort(store string) bool {
	_, port, err := net.SplitHostPort(store)
	_, notNumber := strconv.ParseUint(port, 10, 16)
	return err == nil && notNumber == nil && !strings.ContainsAny(store, `/\`)
}

func isURL(store string) bool { return strings.Contains(store, "://") }

// openStore returns a *local.Store, or a *client.Store if a server has the store.
func (a *app) openStore(ctx context.Context, mode access) (api.Store, error) {
	return a.openAt(ctx, a.store, a.secret(), mode)
}

func (a *app) secret() string { return cmp.Or(a.token, os.Getenv("DAYBOOK_TOKEN")) }

func (a *app) openAt(ctx context.Context, place, token string, mode access) (api.Store, error) {
	if isURL(place) {
		remote, err := client.Open(place, client.Options{Token: token})
		if err != nil {
			return nil, usageError{err}
		}
		return remote, nil
	}
	if isHostPort(place) {
		return nil, usagef("a server's address needs its scheme, as in http://%s; for a directory, write ./%[1]s", place)
	}
	held, remote, err := locate.Open(ctx, place, engine.Options{
		Create:   mode == creating,
		ReadOnly: mode == reading,
		Waiting:  func() { a.note(render.Caution, "waiting:", "another process is using %s", place) },
	})
	switch {
	case errors.Is(err, api.ErrNotFound):
		return nil, noStoreError{place}
	case err != nil:
		return nil, err
	case remote != nil:
		return remote, nil
	}
	return held, nil
}

type noStoreError struct{ dir string }

func (e noStoreError) Error() string {
	return fmt.Sprintf("there is no store in %s\nName yours with --store, or start one with: daybook import BOOK FILE, daybook create BOOK or daybook demo", e.dir)
}

// An openBook is a book with its description.
type openBook struct {
	api.Book
	info api.BookInfo
}

// withBook opens a book for the length of a call, and shows times in its zone from then on.
func (a *app) withBook(ctx context.Context, mode access, name string, use func(openBook) error) error {
	return a.withStore(ctx, mode, func(store api.Store) error {
		book, err := a.openBook(ctx, store, name)
		if err != nil {
			return err
		}
		// Whoever reads a long answer may be waiting to write to this store.
		if held, ok := store.(*local.Store); ok {
			a.out.BeforeWrite = func() { _ = held.Engine.Unlock() } // the lock goes with the process anyway
			defer func() { a.out.BeforeWrite = nil }()
		}
		return use(book)
	})
}

// withBooks is withBook for the book that args names or, without one, for each in turn.
func (a *app) withBooks(ctx context.Context, mode access, args []string, use func(openBook) error) error {
	return a.withStore(ctx, mode, func(store api.Store) error {
		names := args
		if len(names) == 0 {
			books, err := store.Books(ctx)
			if err != nil {
				return err
			}
			for _, info := range books {
				names = append(names, info.Name)
			}
		}
		var failures []error
		for _, name := range names {
			book, err := a.openBook(ctx, store, name)
			if err == nil {
				err = use(book)
			}
			failures = append(failures, err)
			_ = a.out.Flush() // each book may take a while; run reports a failure
		}
		return errors.Join(failures...)
	})
}

func (a *app) openBook(ctx context.Context, store api.Store, name string) (book openBook, err error) {
	if book.Book, err = store.Book(ctx, name); err != nil {
		return book, a.withBookAdvice(ctx, store, name, err)
	}
	if book.info, err = book.Info(ctx); err != nil {
		return book, err
	}
	a.out.Zone, err = calendar.LoadZone(book.info.Zone)
	return book, err
}

// withBookAdvice adds what to try next to the error for a book that is not there.
func (a *app) withBookAdvice(ctx context.Context, store api.Store, name string, err error) error {
	if !errors.Is(err, api.ErrNotFound) && !errors.Is(err, api.ErrInvalid) {
		return err
	}
	books, _ := store.Books(ctx) // without them, the advice is to make it
	var names []string
	for _, book := range books {
		names = append(names, book.Name)
	}
	if near := spelling.Nearest(name, slices.Values(names)); len(near) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
	}
	if errors.Is(err, api.ErrInvalid) {
		return err
	}
	advice := "To make it: " + a.commandLine("create", name)
	if len(names) > 0 && len(names) <= 10 {
		advice = "The store has " + strings.Join(names, ", ") + ". " + advice
	}
	return fmt.Errorf("%w\n%s", err, advice)
}
