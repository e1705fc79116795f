package main

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/server"
)

const overHTTP = "over HTTP: "

// A servedBook is a book that the Go client reaches through a server on loopback, in this process.
type servedBook struct {
	*openedBook
	// stop leaves the store behind the server open.
	stop   func() error
	behind *openedBook
}

func serve(behind *openedBook) (*servedBook, error) {
	s, err := server.New(context.Background(), behind.Store.(*local.Store), server.Options{})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	remote, err := client.Open("http://"+listener.Addr().String(), client.Options{})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	stop := sync.OnceValue(func() error {
		err := remote.Close()
		cancel()
		return errors.Join(err, <-done)
	})
	book, err := remote.Book(ctx, bookName)
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	return &servedBook{openedBook: &openedBook{remote, book}, stop: stop, behind: behind}, nil
}

func (s *servedBook) Close() error { return errors.Join(s.stop(), s.behind.Close()) }

// A wayIn turns a new book into the writer that is timed, and closes it on failure.
type wayIn func(*openedBook) (writer, error)

func embedded(o *openedBook) (writer, error) { return o, nil }

func served(o *openedBook) (writer, error) {
	s, err := serve(o)
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return s, nil
}

// httpReadTrials give what a server and its client add to reads whose own time does not drown that.
func httpReadTrials(b *bench) (trials []trial) {
	for i := range b.reads {
		r := &b.reads[i]
		if r.scans || r.name == oneHour().name {
			continue
		}
		direct := &warmRead{bench: b, db: b.databases[0], read: r}
		trials = append(trials, trial{
			metrics:  []metric{{overHTTP + "added to " + r.name, seconds, target{limit: 200e-6}}},
			entrants: []entrant{{name: daybookName, run: direct.addedByHTTP}},
		})
	}
	return trials
}

func (w *warmRead) addedByHTTP(round int) (_ sample, err error) {
	direct, err := w.round(round)
	if err != nil {
		return sample{}, err
	}
	opened, err := w.reader(w.db)
	if err != nil {
		return sample{}, err
	}
	s, err := serve(opened.(*openedBook))
	if err != nil {
		return sample{}, err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	remote := *w
	if remote.query, err = s.prepare(w.read); err != nil {
		return sample{}, err
	}
	through, err := remote.repeat()
	if err != nil {
		return sample{}, err
	}
	return sample{values: []float64{through.values[0] - direct.values[0]}}, nil
}
