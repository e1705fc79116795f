// Package must stops a test at an error that it is not about. Only tests import it.
package must

import (
	"errors"
	"testing"
)

// Get returns a call's value, and panics if the call failed.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Do panics if a call failed.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Pass ends the test if any call failed.
func Pass(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
