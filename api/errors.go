package api

import (
	"errors"
	"fmt"
)

// The kinds of error, for [errors.Is]. The message says more.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	// ErrInvalid marks a request that can never succeed as written.
	ErrInvalid = errors.New("invalid")
	// ErrTooLarge marks a request that is past a stated limit.
	ErrTooLarge = errors.New("too large")
	// ErrDamaged marks stored bytes that fail their checks.
	ErrDamaged  = errors.New("damaged")
	ErrReadOnly = errors.New("the store is open for reading only")
	ErrClosed   = errors.New("the store is closed")
	// ErrUnavailable marks a call that a cluster could not finish for now. A write
	// may have been stored: send it again with the same keys.
	ErrUnavailable = errors.New("unavailable")
)

// A Refusal is the error of an atomic append that stored nothing. It describes
// the first event that was refused.
type Refusal struct {
	// Index is the event's place in the call, from 0.
	Index   int
	Verdict Verdict
	Detail  string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("event %d is refused (%s): %s", r.Index+1, r.Verdict, r.Detail)
}
