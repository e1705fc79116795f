package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/testenv"
)

// What a release stored must open, whole, in every later one. See testdata/formats/make.sh.
func TestStoresOfEveryFormatOpenWhole(t *testing.T) {
	archives, _ := filepath.Glob("testdata/formats/*.zip")
	if len(archives) == 0 {
		t.Fatal("there is no stored format")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) { checkFormat(t, archive, true) })
		t.Run(filepath.Base(archive)+" without derived files", func(t *testing.T) { checkFormat(t, archive, false) })
	}
}

func checkFormat(t *testing.T, archive string, derived bool) {
	t.Parallel()
	files, err := zip.OpenReader(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = files.Close() }()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && !derived && strings.HasSuffix(path, ".idx") {
			return os.Remove(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	answers, err := os.ReadFile(strings.TrimSuffix(archive, ".zip") + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, answer := range strings.Split("\n"+string(answers), "\n$ ")[1:] {
		command, want, _ := strings.Cut(answer, "\n")
		shell := exec.Command(testenv.Program(t, "sh"), "-ec", command) // TestMain has put daybook on PATH
		shell.Dir = dir
		shell.Env = append(shell.Environ(), "DAYBOOK_STORE=store", "GORACE=atexit_sleep_ms=0")
		if got, err := shell.Output(); err != nil || strings.TrimSpace(string(got)) != strings.TrimSpace(want) {
			t.Errorf("%s: %v\ngot  %s\nwant %s", command, err, got, want)
		}
	}
}
