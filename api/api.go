// Package api holds the types that the embedded library and the HTTP client
// share. Package daybook names again those that the library needs, so a
// program that embeds it seldom imports this one.
package api

import (
	"context"
	"io"
	"iter"
	"time"

	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
)

// A Store is a set of books. Its methods, and those of its books, may be called
// concurrently. Methods may be added in later versions, so embed the interface
// rather than implementing it.
type Store interface {
	// Create makes a book, or fails with [ErrExists].
	Create(ctx context.Context, name string, settings Settings) (Book, error)
	// Book opens a book, or fails with [ErrNotFound].
	Book(ctx context.Context, name string) (Book, error)
	// Books describes every book, in name order.
	Books(ctx context.Context) ([]BookInfo, error)
	// Drop deletes a book and all its events.
	Drop(ctx context.Context, name string) error
	// Get finds an event in the book of its id's brand.
	Get(ctx context.Context, event id.ID) (Event, error)
	// Import reads one file into a book, and creates the book if need be.
	// Importing the same file again adds nothing. With an error, the summary
	// counts what was stored before it.
	Import(ctx context.Context, book string, file io.Reader, options ImportOptions) (ImportSummary, error)

	// AddHook has a server post one of a book's streams to a URL: in order, at
	// least once, and signed as Standard Webhooks. Only its result has the secret.
	AddHook(ctx context.Context, settings HookSettings) (Hook, error)
	// Hooks lists the hooks, the oldest first.
	Hooks(ctx context.Context) ([]Hook, error)
	// RemoveHook ends a hook's deliveries, or fails with [ErrNotFound].
	RemoveHook(ctx context.Context, id string) error

	// Close waits for appends in progress and releases the store. A read that has
	// begun keeps its snapshot and runs to its end; later calls fail with [ErrClosed].
	Close() error
}

// A Book is one ordered log of events. Everything that it returns belongs to the
// caller. A read sees every append that returned before the read began.
type Book interface {
	// Info describes the book.
	Info(ctx context.Context) (BookInfo, error)
	// Alter changes the settings that are given.
	Alter(ctx context.Context, settings Settings) error

	// Append stores all of the events or none, and returns once they are on
	// stable storage. If one is refused the error is a [*Refusal], and the
	// results still give every verdict. After an I/O error the outcome is
	// unknown; sending the call again with its keys settles it.
	Append(ctx context.Context, events ...Event) ([]Result, error)
	// AppendEach judges each event alone, in order. A refusal is a result, not an error.
	AppendEach(ctx context.Context, events ...Event) ([]Result, error)
	// AppendJSON is Append for one JSON object, an array of them, or JSON Lines.
	AppendJSON(ctx context.Context, events []byte, options AppendOptions) ([]Result, error)

	// Events lists the events that match, in id order unless the query sorts.
	Events(ctx context.Context, query Query) iter.Seq2[Event, error]
	// Count counts the events that match, and tells how much was read.
	Count(ctx context.Context, query Query) (Count, error)
	// Select lists the values of expressions for each event that matches.
	Select(ctx context.Context, expressions string, query Query) iter.Seq2[Row, error]
	// Stats groups and aggregates events or subjects.
	Stats(ctx context.Context, query StatsQuery) (Table, error)
	// Fields lists the data paths and event types that the book holds.
	Fields(ctx context.Context) (Fields, error)
	// Warnings names the paths and event types in a draft that the book has
	// never held, with the nearest that it has.
	Warnings(ctx context.Context, draft Draft) ([]string, error)

	// SetProcess makes a YAML definition the book's process. Earlier ones are kept.
	SetProcess(ctx context.Context, definition string) (ProcessVersion, error)
	// Process returns the process that was set at knownAt, or the latest for
	// the zero Bound. It fails with [ErrNotFound] if there is none.
	Process(ctx context.Context, knownAt Bound) (ProcessVersion, error)
	// DraftProcess proposes a definition from the order in which event types occur.
	DraftProcess(ctx context.Context) (string, error)
	// Board counts the subjects in each stage.
	Board(ctx context.Context, clocks Clocks) (Board, error)
	// Subjects lists the subjects that match, by the id of their first event
	// unless the query sorts.
	Subjects(ctx context.Context, query SubjectQuery) iter.Seq2[Subject, error]
	// CountSubjects counts the subjects that match.
	CountSubjects(ctx context.Context, query SubjectQuery) (int64, error)
	// SelectSubjects lists the values of expressions for each subject that matches.
	SelectSubjects(ctx context.Context, expressions string, query SubjectQuery) iter.Seq2[Row, error]
	// Show tells one subject's story, or fails with [ErrNotFound].
	Show(ctx context.Context, subject string, clocks Clocks) (Story, error)

	// Balances lists the balances under a prefix that are not zero, by account
	// and asset. It heeds the AsOf and KnownAt clocks.
	Balances(ctx context.Context, prefix string, clocks Clocks) ([]Balance, error)
	// Statement lists one account's moves in id order.
	Statement(ctx context.Context, account string) iter.Seq2[Entry, error]

	// Watch streams events in order of arrival, or stage changes, until ctx ends.
	// Resuming after an update's cursor misses nothing and repeats nothing. A slow
	// loop holds up no writer.
	Watch(ctx context.Context, query WatchQuery) iter.Seq2[Update, error]

	// Erase takes the data and actors from a subject's events, for good, and from
	// any that it gets later. When it returns they are in no file of the store.
	// It counts the subject's events, and fails with [ErrNotFound] if there are none.
	Erase(ctx context.Context, subject string) (events int64, err error)
	// Erasures lists the subjects that have been erased, the earliest first.
	Erasures(ctx context.Context) ([]Erasure, error)
	// Promote makes this store the book's home, the one that accepts moves. The
	// former home must take no more, or the two can never be merged.
	Promote(ctx context.Context) error

	// Compact seals recent events into a block and merges small blocks.
	Compact(ctx context.Context) error
	// Verify reads everything that the book has stored, reports what is damaged,
	// and rebuilds what is derived.
	Verify(ctx context.Context) (Verification, error)
}

// Settings are what a book is created or altered with. A zero field takes its
// default in Create, and stays as it is in Alter.
type Settings struct {
	// Brand is three capital letters. It defaults to letters of the name, and never changes.
	Brand string `json:"brand,omitempty"`
	// Zone is an IANA name such as Europe/Rome. It defaults to UTC.
	Zone string `json:"tz,omitempty"`
	// Horizon says when idempotency keys may be forgotten. It defaults to never.
	Horizon *horizon.Horizon `json:"retry_window,omitempty"`
	// Retain drops events, a block at a time, once they were recorded this long
	// ago. It needs a Horizon, and a book without moves or a process. 0 keeps them for ever.
	Retain *time.Duration `json:"retain,omitempty"`
}

// BookInfo describes a book.
type BookInfo struct {
	Name    string          `json:"name"`
	Brand   string          `json:"brand"`
	Zone    string          `json:"tz"`
	Horizon horizon.Horizon `json:"retry_window"`
	// Retain is how long events are kept, or 0 for ever.
	Retain time.Duration `json:"retain,omitempty"`
	// Node is the store's number, and Home that of the one store that accepts the book's moves.
	Node int `json:"node"`
	Home int `json:"home"`
	// Elsewhere says where the home was last known to be, unless it is this store.
	Elsewhere string `json:"elsewhere,omitempty"`
	Events    int64  `json:"events"`
	Blocks    int    `json:"blocks"`
	// Bytes is the size of the book's files.
	Bytes int64 `json:"bytes"`
	// LastID is the id of the newest event.
	LastID        id.ID `json:"last_id,omitzero"`
	HasProcess    bool  `json:"has_process,omitempty"`
	KeysHeld      int64 `json:"keys_held"`
	KeysForgotten int64 `json:"keys_forgotten"`
	// KeyBytes is the memory that keys take now. Those from before the store was opened take some only under sustained writes.
	KeyBytes int64 `json:"key_bytes"`
	// Damaged says why the book cannot be opened. Books then gives only its name.
	Damaged string `json:"damaged,omitempty"`
}

// Verification is what Verify found.
type Verification struct {
	Book   string `json:"book"`
	Events int64  `json:"events"`
	Blocks int    `json:"blocks"`
	// Rebuilt names the derived files that were missing or wrong and have been made again.
	Rebuilt []string `json:"rebuilt,omitempty"`
	// Damaged says what cannot be repaired. The book is sound if it is empty.
	Damaged []string `json:"damaged,omitempty"`
}

// A Bound is a place on the recorded clock: an id, or an instant, which stands
// for the lowest id of its millisecond. The zero Bound sets no limit.
type Bound struct {
	ID   id.ID     `json:"id,omitzero"`
	Time time.Time `json:"time,omitzero"`
}

// IsZero reports whether the bound sets no limit.
func (b Bound) IsZero() bool { return b.ID.IsZero() && b.Time.IsZero() }
