package wal

import "time"

// Shared is a Log that several servers write. Its Append stores all of the
// records or none. A call that fails may be tried again: an Append that got no
// answer may turn out to be stored, and is then read like any other writer's.
//
// Read yields what has arrived so far. It and Sync fail with ErrUnknownMark once
// records have been missed, until Rewind.
type Shared interface {
	Log
	Checker
	// Sync returns once Read will yield all that any writer was promised before an instant.
	Sync(since time.Time) error
	// Rewind starts again from the oldest record kept, and returns the mark before it.
	Rewind() (Mark, error)
	// Beyond reports whether Read has anything to say after the record with a number.
	Beyond(seq uint64) bool
	// Grown receives when Beyond may have changed.
	Grown() <-chan struct{}

	// Yield waits for the writers that lost before this one. Hold does too, and
	// keeps others waiting until release. Both only save work, and exclude nobody.
	Yield()
	Hold() (release func())
}
