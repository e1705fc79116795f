package crashfs

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"

	"github.com/daybook/daybook/internal/vfs"
)

// twoSectors returns a disk with a durable file of sectors "aa", overwritten by an unsynced "bb".
func twoSectors(t *testing.T, seed uint64) (*FS, vfs.File) {
	t.Helper()
	fsys := New(seed)
	replaceErr := vfs.Replace(fsys, "f", bytes.Repeat([]byte("a"), 2*SectorSize))
	f, err := fsys.Open("f")
	if err == nil {
		_, err = f.WriteAt(bytes.Repeat([]byte("b"), 2*SectorSize), 0)
	}
	if err := errors.Join(replaceErr, err); err != nil {
		t.Fatal(err)
	}
	return fsys, f
}

func sectors(fsys *FS) string {
	data, err := fsys.ReadFile("f")
	if err != nil {
		return err.Error()
	}
	return string([]byte{data[0], data[SectorSize]})
}

func wantOutcomes(t *testing.T, run func(seed uint64) string, want ...string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(400) {
		outcome := run(seed)
		if again := run(seed); again != outcome {
			t.Fatalf("seed %d gave %s, then %s", seed, outcome, again)
		}
		seen[outcome] = true
	}
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Errorf("outcomes %q, want %q", got, want)
	}
}

func TestKillKeepsWhatAPowerCutTears(t *testing.T) {
	wantOutcomes(t, func(seed uint64) string {
		fsys, f := twoSectors(t, seed)
		fsys = fsys.Kill()
		if err := f.Sync(); !errors.Is(err, ErrCrashed) {
			t.Errorf("a dead process synced: %v", err)
		}
		return sectors(fsys) + " " + sectors(fsys.PowerCut())
	}, "bb aa", "bb ab", "bb ba", "bb bb")
}

func TestAFailedSyncIsNotMendedByAnother(t *testing.T) {
	wantOutcomes(t, func(seed uint64) string {
		fsys, f := twoSectors(t, seed)
		fsys.Fail(func(Op, string) error { return syscall.EIO })
		first := f.Sync()
		fsys.Fail(nil)
		if second := f.Sync(); first == nil || second != nil {
			t.Errorf("syncs returned %v, then %v", first, second)
		}
		return sectors(fsys) + " " + sectors(fsys.PowerCut())
	}, "aa aa", "ab ab", "ba ba", "bb aa", "bb ab", "bb ba", "bb bb")
}

func TestUnsyncedNamesAreLostOrKept(t *testing.T) {
	wantOutcomes(t, func(seed uint64) string {
		fsys, _ := twoSectors(t, seed)
		err := errors.Join(fsys.Rename("f", "g"), vfs.WriteSynced(fsys, "h"))
		names, listErr := fsys.PowerCut().List(".")
		return fmt.Sprint(names, errors.Join(err, listErr))
	}, "[f h] <nil>", "[f] <nil>", "[g h] <nil>", "[g] <nil>")
}

func TestCrashAtAndFullDisk(t *testing.T) {
	fsys, f := twoSectors(t, 1)
	fsys.SetCapacity(2*SectorSize + 3)
	if n, err := f.WriteAt(make([]byte, 10), 2*SectorSize-2); n != 5 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d bytes, %v", n, err)
	}
	fsys.CrashAt(2)
	if f.Sync() != nil || fsys.Crashed() || f.Sync() == nil || f.Sync() == nil || !fsys.Crashed() {
		t.Error("the crash did not start at the second call")
	}
}
