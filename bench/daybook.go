package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/daybook/daybook"
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/exporter"
)

const (
	daybookName = "Daybook"
	bookName    = "events"
)

func daybookDatabase() *database {
	return &database{
		name:   daybookName,
		load:   loadDaybook,
		open:   func(_ *bench, dir string) (reader, error) { return openBookWith(dir, daybook.Options{ReadOnly: true}) },
		create: func(_ *bench, dir string) (writer, error) { return createBook(dir) },
		serves: func(*read) bool { return true },
	}
}

// An openedBook is a store of one book.
type openedBook struct {
	api.Store
	book api.Book
}

func openBook(dir string) (*openedBook, error) { return openBookWith(dir, daybook.Options{}) }

func openBookWith(dir string, options daybook.Options) (*openedBook, error) {
	ctx := context.Background()
	store, err := daybook.Open(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	book, err := store.Book(ctx, bookName)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &openedBook{store, book}, nil
}

func createBook(dir string) (*openedBook, error) {
	ctx := context.Background()
	store, err := daybook.Open(ctx, dir, daybook.Options{Create: true})
	if err != nil {
		return nil, err
	}
	book, err := store.Create(ctx, bookName, api.Settings{})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &openedBook{store, book}, nil
}

func (o *openedBook) prepare(r *read) (query, error) {
	return func(ctx context.Context, arg argument) (result, error) { return r.ask(ctx, o.book, arg) }, nil
}

func (o *openedBook) append(events []api.Event) (applied int, err error) {
	results, err := o.book.Append(context.Background(), events...)
	for i := range results {
		if results[i].Verdict == api.Applied {
			applied++
		}
	}
	return applied, err
}

func (o *openedBook) importFile(path string, options api.ImportOptions) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	options.Name = path
	_, err = o.Import(context.Background(), bookName, file, options)
	return errors.Join(err, file.Close())
}

// indexStages sets a process and reads the board, which builds the stage index.
func (o *openedBook) indexStages(definition string) error {
	if _, err := o.book.SetProcess(context.Background(), definition); err != nil {
		return err
	}
	_, err := o.book.Board(context.Background(), api.Clocks{})
	return err
}

func loadDaybook(b *bench, dir string) (err error) {
	path, options, err := b.source()
	if err != nil {
		return err
	}
	o, err := createBook(dir)
	if err != nil {
		return err
	}
	defer closeInto(&err, o)
	if err := o.importFile(path, options); err != nil || b.process == nil {
		return err
	}
	return o.indexStages(b.process.definition)
}

func exportStored(b *bench, w io.Writer) error {
	r, err := b.reader(b.databases[0])
	if err != nil {
		return err
	}
	_, err = exporter.Export(context.Background(), w, r.(*openedBook).book, exporter.JSONLines, api.Query{})
	return err
}

// askStore opens a store for one read.
func askStore(dir string, r read) (a answer, err error) {
	o, err := openBook(dir)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, o)
	got, err := r.ask(context.Background(), o.book, argument{})
	if err != nil {
		return nil, err
	}
	return got.answer()
}
