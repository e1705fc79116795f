// Package testenv finds what tests need from outside the repository. A test
// skips when that is missing, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shared returns the path of a file in the directory that DAYBOOK_SHARED names.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("DAYBOOK_SHARED")
	if dir == "" {
		missing(t, "DAYBOOK_SHARED is not set")
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		missing(t, err.Error())
	}
	return path
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, err.Error())
	}
	return path
}

func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
