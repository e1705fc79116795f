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
	// ErrElsewhere marks a book that this server of a cluster has been told not to hold.
	ErrElsewhere = errors.New("held by other servers")
)

// Errorf formats an error as [fmt.Errorf] does and marks it as being of a kind,
// without adding to its message.
func Errorf(kind error, format string, args ...any) error {
	return &marked{kind: kind, err: fmt.Errorf(format, args...)}
}

type marked struct{ kind, err error }

func (m *marked) Error() string   { return m.err.Error() }
func (m *marked) Unwrap() []error { return []error{m.kind, m.err} }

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

// FirstRefusal returns the [*Refusal] that aborted an atomic call, or nil.
func FirstRefusal(results []Result) error {
	for i := range results {
		if r := &results[i]; !r.Verdict.OK() && r.Verdict != Aborted {
			return &Refusal{Index: i, Verdict: r.Verdict, Detail: r.Detail}
		}
	}
	return nil
}
