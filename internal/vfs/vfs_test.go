package vfs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/vfs/crashfs"
)

// onBoth holds the double to the behaviour of the real thing.
func onBoth(t *testing.T, test func(t *testing.T, fsys vfs.FS, dir string)) {
	for name, fsys := range map[string]vfs.FS{"os": vfs.OS, "crashfs": crashfs.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "x", "y")
			must.Pass(t, vfs.MkdirSynced(fsys, dir))
			test(t, fsys, dir)
		})
	}
}

func TestFiles(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		must.Pass(t, vfs.Replace(fsys, a, []byte("longer text")), vfs.Replace(fsys, a, []byte("ab"), nil, []byte("c")), vfs.ReplaceDerived(fsys, b))
		if names, err := fsys.List(dir); !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("List = %v, %v", names, err)
		}
		f, err := fsys.Open(a)
		must.Pass(t, err)
		_, err = f.WriteAt([]byte("yz"), 4)
		must.Pass(t, err, f.Truncate(5), f.Sync())
		if n, err := f.ReadAt(make([]byte, 9), 1); n != 4 || !errors.Is(err, io.EOF) {
			t.Errorf("ReadAt = %d, %v", n, err)
		}
		must.Pass(t, f.Close())
		for name, want := range map[string]string{a: "abc\x00y", b: ""} {
			m, err := fsys.Map(name)
			size, sizeErr := fsys.Size(name)
			must.Pass(t, err, sizeErr)
			if string(m.Bytes()) != want || size != int64(len(want)) {
				t.Errorf("%s has %d bytes: %q", name, size, m.Bytes())
			}
			must.Pass(t, m.Close(), m.Close())
		}
		if fsys.Remove(dir) == nil {
			t.Error("removed a full directory")
		}
		must.Pass(t, fsys.RemoveAll(dir), fsys.RemoveAll(dir))
		_, readErr := fsys.ReadFile(a)
		_, createErr := fsys.Create(a)
		_, listErr := fsys.List(dir)
		for _, err := range []error{readErr, createErr, listErr, fsys.Remove(a), fsys.Rename(a, b)} {
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("on a missing name: %v", err)
			}
		}
	})
}

func TestDirectSurvivesRefusedAlignment(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		name := filepath.Join(dir, "a")
		f, err := fsys.Create(name)
		must.Pass(t, err)
		f = vfs.Direct(f)
		block := append(vfs.AlignedBuffer(vfs.BlockSize), bytes.Repeat([]byte{1}, vfs.BlockSize)...)
		_, alignedErr := f.WriteAt(block, 0)
		_, err = f.WriteAt(block[:3], vfs.BlockSize)
		must.Pass(t, alignedErr, err, f.Sync(), f.Close())
		if got, err := fsys.ReadFile(name); !bytes.Equal(got, append(block, 1, 1, 1)) {
			t.Errorf("%d bytes, %v", len(got), err)
		}
	})
}

func TestLocks(t *testing.T) {
	onBoth(t, func(t *testing.T, fsys vfs.FS, dir string) {
		name := filepath.Join(dir, "lock")
		noWait := func() { t.Error("a reader waited for a reader") }
		first, firstErr := fsys.Lock(t.Context(), name, true, noWait)
		second, err := fsys.Lock(t.Context(), name, true, noWait)
		must.Pass(t, firstErr, err)
		waits := 0
		writer, err := fsys.Lock(t.Context(), name, false, func() {
			waits++
			must.Pass(t, first.Close(), second.Close())
		})
		must.Pass(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := fsys.Lock(ctx, name, true, cancel); !errors.Is(err, context.Canceled) || waits != 1 {
			t.Errorf("after %d waits, a reader beside a writer: %v", waits, err)
		}
		must.Pass(t, writer.Close())
	})
}

func TestPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	dir := filepath.Join(t.TempDir(), "d")
	file := filepath.Join(dir, "f")
	must.Pass(t, vfs.MkdirSynced(vfs.OS, dir), vfs.Replace(vfs.OS, file))
	for _, name := range []string{dir, file} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v", name, err)
		}
	}
	must.Pass(t, os.Chmod(dir, 0o500))
	defer func() { must.Pass(t, os.Chmod(dir, 0o700)) }()
	for _, name := range []string{file, filepath.Join(dir, "absent")} {
		lock, err := vfs.OS.Lock(t.Context(), name, true, nil)
		must.Pass(t, err)
		must.Pass(t, lock.Close())
	}
}

func TestReplaceIsAtomicAndDurable(t *testing.T) {
	old, fresh := bytes.Repeat([]byte("o"), 2000), bytes.Repeat([]byte("n"), 3000)
	for seed := range uint64(500) {
		fsys := crashfs.New(seed)
		fsys.CrashAt(int(seed % 11))
		_ = vfs.MkdirSynced(fsys, "a/b") // the next process must finish the job
		fsys = fsys.Kill()
		must.Pass(t, vfs.MkdirSynced(fsys, "a/b"), vfs.Replace(fsys, "a/b/f", old))
		fsys.CrashAt(int(seed % 7))
		replaceErr := vfs.Replace(fsys, "a/b/f", fresh)
		got, err := fsys.PowerCut().ReadFile("a/b/f")
		if !bytes.Equal(got, fresh) && (replaceErr == nil || !bytes.Equal(got, old)) {
			t.Fatalf("seed %d: %d bytes, %v, after %v", seed, len(got), err, replaceErr)
		}
	}
}
