// Package apierr makes the errors that package api declares.
package apierr

import (
	"fmt"

	"github.com/daybook/daybook/api"
)

// Errorf formats an error as [fmt.Errorf] does and marks it as being of a kind,
// without adding to its message.
func Errorf(kind error, format string, args ...any) error {
	return &marked{kind: kind, err: fmt.Errorf(format, args...)}
}

type marked struct{ kind, err error }

func (m *marked) Error() string   { return m.err.Error() }
func (m *marked) Unwrap() []error { return []error{m.kind, m.err} }

// FirstRefusal returns the [*api.Refusal] that aborted an atomic call, or nil.
func FirstRefusal(results []api.Result) error {
	for i := range results {
		if r := &results[i]; !r.Verdict.OK() && r.Verdict != api.Aborted {
			return &api.Refusal{Index: i, Verdict: r.Verdict, Detail: r.Detail}
		}
	}
	return nil
}
