package wal_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/vfs/crashfs"
	"github.com/daybook/daybook/internal/wal"
	"github.com/daybook/daybook/internal/wal/waltest"
)

const dir = "book/wal"

var origin = wal.Mark{Hash: 0x5eed}

func open(t testing.TB, fsys vfs.FS, dir string, start wal.Mark) wal.Log {
	t.Helper()
	log, err := wal.Open(fsys, dir, start, false)
	must.Pass(t, err)
	return log
}

func add(t testing.TB, log wal.Log, after wal.Mark, records ...string) wal.Mark {
	t.Helper()
	batch := make([][]byte, len(records))
	for i, record := range records {
		batch[i] = []byte(record)
	}
	end, err := log.Append(after, batch)
	must.Pass(t, err)
	return end
}

func readAll(log wal.Log, after wal.Mark) (records []string, end wal.Mark, err error) {
	for record, err := range log.Read(after) {
		if err != nil {
			return records, after, err
		}
		records, after = append(records, string(record.Data)), record.Mark
	}
	return records, after, nil
}

func load(fsys vfs.FS, dir string, start wal.Mark, readOnly bool) ([]string, error) {
	log, err := wal.Open(fsys, dir, start, readOnly)
	if err != nil {
		return nil, err
	}
	records, _, err := readAll(log, start)
	return records, errors.Join(err, log.Close())
}

type image map[string][]byte

func capture(t testing.TB, fsys vfs.FS) image {
	t.Helper()
	names, err := fsys.List(dir)
	must.Pass(t, err)
	files := image{}
	for _, name := range names {
		files[name], err = fsys.ReadFile(filepath.Join(dir, name))
		must.Pass(t, err)
	}
	return files
}

// with returns a disk on which one file has other content, or is missing if that is nil.
func (files image) with(t testing.TB, changed string, content []byte) vfs.FS {
	t.Helper()
	fsys := crashfs.New(1)
	must.Pass(t, fsys.MkdirAll(dir))
	for name, data := range files {
		if name == changed {
			data = content
		}
		if data != nil {
			must.Pass(t, vfs.WriteSynced(fsys, filepath.Join(dir, name), data))
		}
	}
	return fsys
}

var sampleRecords = []string{"a", "bb", "", "dddd", "e\x00\x00", "ff", "last"}

const lastSegment = "0000000000000005.log"

// sample returns the files of a log of three segments, less the zeros written ahead.
func sample(t testing.TB, closed bool) image {
	fsys := crashfs.New(1)
	log, end := open(t, fsys, dir, origin), origin
	for _, batch := range [][2]int{{0, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 6}, {6, 7}} {
		end = add(t, log, end, sampleRecords[batch[0]:batch[1]]...)
		if end.Seq == 2 || end.Seq == 4 {
			must.Pass(t, log.Cut())
		}
	}
	if closed {
		must.Pass(t, log.Close())
	}
	files := capture(t, fsys)
	for name, data := range files {
		if strings.HasSuffix(name, ".log") {
			files[name] = bytes.TrimRight(data, "\x00")
		}
	}
	return files
}

func TestContract(t *testing.T) {
	for name, log := range map[string]wal.Log{
		"disk":   open(t, vfs.OS, t.TempDir(), origin),
		"memory": waltest.NewMemory(origin),
	} {
		t.Run(name, func(t *testing.T) {
			first := add(t, log, origin, "one")
			if _, err := log.Append(origin, [][]byte{{1}}); !errors.Is(err, wal.ErrBehind) {
				t.Errorf("stale append: %v", err)
			}
			want := []string{"", strings.Repeat("large", 2<<20), "three"}
			end := add(t, log, first, want[:2]...)
			must.Pass(t, log.Cut())
			end = add(t, log, end, want[2])
			must.Pass(t, log.Trim(first))
			if got, last, err := readAll(log, first); err != nil || last != end || !slices.Equal(got, want) {
				t.Errorf("read %d records to %v: %v", len(got), last, err)
			}
			for _, mark := range []wal.Mark{origin, {Seq: 2, Hash: 1}, {Seq: 4, Hash: 1}, {Seq: 9}} {
				if _, _, err := readAll(log, mark); !errors.Is(err, wal.ErrUnknownMark) {
					t.Errorf("read after %v: %v", mark, err)
				}
			}
			for _, err := range log.Read(first) {
				must.Pass(t, err)
				break
			}
			must.Pass(t, log.Close())
		})
	}
}

func TestRunsShareASegmentAndTrimFreesIt(t *testing.T) {
	dir := t.TempDir()
	end, want := origin, []string(nil)
	for i := range 20 {
		log := open(t, vfs.OS, dir, origin)
		want = append(want, strings.Repeat(fmt.Sprint(i), 300*i))
		end = add(t, log, end, want[i])
		must.Pass(t, log.Close())
	}
	if got, err := load(vfs.OS, dir, origin, true); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%d records, %v", len(got), err)
	}
	if names, _ := vfs.OS.List(dir); len(names) != 2 {
		t.Errorf("files: %v", names)
	}
	must.Pass(t, open(t, vfs.OS, dir, end).Close())
	if names, _ := vfs.OS.List(dir); len(names) != 1 {
		t.Errorf("files with everything trimmed: %v", names)
	}
	if _, err := load(vfs.OS, dir, origin, true); !errors.Is(err, wal.ErrDamaged) {
		t.Errorf("open from before the trim: %v", err)
	}
}

func TestTrimBesideAppend(t *testing.T) {
	dir := t.TempDir()
	log, end, start := open(t, vfs.OS, dir, origin), origin, origin
	var trims sync.WaitGroup
	for i := range 100 {
		if end = add(t, log, end, "x"); i%7 == 0 {
			must.Pass(t, log.Cut())
			through := end
			start = end
			trims.Go(func() {
				if err := log.Trim(through); err != nil {
					t.Error(err)
				}
			})
		}
	}
	trims.Wait()
	must.Pass(t, log.Close())
	if got, err := load(vfs.OS, dir, start, true); err != nil || len(got) != int(end.Seq-start.Seq) {
		t.Errorf("%d records, %v", len(got), err)
	}
}

func TestAnyDamageToAClosedLogIsRefused(t *testing.T) {
	files := sample(t, true)
	for name, data := range files {
		refused := func(what string, content []byte) {
			for _, readOnly := range []bool{true, false} {
				got, err := load(files.with(t, name, content), dir, origin, readOnly)
				if !errors.Is(err, wal.ErrDamaged) || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "offset") {
					t.Fatalf("%s, %s: got %q, %v", name, what, got, err)
				}
			}
		}
		refused("missing", nil)
		for i := range data {
			refused(fmt.Sprint("cut at ", i), data[:i])
			for bit := range 8 {
				flipped := slices.Clone(data)
				flipped[i] ^= 1 << bit
				refused(fmt.Sprint("flipped at ", i), flipped)
			}
		}
	}
	for _, start := range []wal.Mark{{Hash: 1}, {Seq: 1}, {Seq: 4}, {Seq: 7}} {
		if _, err := load(files.with(t, "", nil), dir, start, false); !errors.Is(err, wal.ErrDamaged) {
			t.Errorf("start %v of another chain: %v", start, err)
		}
	}
	if _, err := load(crashfs.New(1), dir, wal.Mark{Seq: 3}, false); !errors.Is(err, wal.ErrDamaged) {
		t.Errorf("no directory: %v", err)
	}
}

func TestAfterACrashOnlyTheLastBatchMayGo(t *testing.T) {
	files := sample(t, false)
	data := files[lastSegment]
	lastFrame := len(data) - 32 - len("last")
	if _, err := load(files.with(t, lastSegment, nil), dir, origin, true); !errors.Is(err, wal.ErrDamaged) {
		t.Errorf("without the last segment: %v", err)
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		fsys := files.with(t, lastSegment, flipped)
		before := capture(t, fsys)
		for _, readOnly := range []bool{true, false} {
			if !reflect.DeepEqual(capture(t, fsys), before) {
				t.Fatal("a reader changed the files")
			}
			got, err := load(fsys, dir, origin, readOnly)
			if i < lastFrame && !errors.Is(err, wal.ErrDamaged) || i >= lastFrame && !slices.Equal(got, sampleRecords[:6]) {
				t.Fatalf("flipped at %d: got %q, %v", i, got, err)
			}
		}
		var aside []byte
		for name, content := range capture(t, fsys) {
			if strings.HasSuffix(name, wal.TornSuffix) {
				aside = content
			}
		}
		if i >= lastFrame && !bytes.Equal(aside, flipped[lastFrame:]) {
			t.Fatalf("flipped at %d: set aside %q", i, aside)
		}
	}
}

func TestAFailurePoisonsTheLog(t *testing.T) {
	for _, failing := range []crashfs.Op{crashfs.Write, crashfs.Sync} {
		fsys := crashfs.New(1)
		log := open(t, fsys, dir, origin)
		end := add(t, log, origin, "kept")
		fsys.Fail(func(op crashfs.Op, _ string) error {
			if op == failing {
				return syscall.EIO
			}
			return nil
		})
		for range 2 {
			if _, err := log.Append(end, [][]byte{[]byte("failed")}); !errors.Is(err, syscall.EIO) {
				t.Errorf("%s: %v", failing, err)
			}
			fsys.Fail(nil)
		}
		seen, _, err := readAll(log, origin)
		must.Pass(t, errors.Join(err, log.Close()))
		if got, err := load(fsys, dir, origin, true); len(seen) != 1 || len(got) != 1 {
			t.Errorf("%s: saw %q, then %q, %v", failing, seen, got, err)
		}
	}
}

// FuzzSegment checks that no bytes in the last segment make the log panic, or
// return anything but its records.
func FuzzSegment(f *testing.F) {
	images := map[bool]image{true: sample(f, true), false: sample(f, false)}
	for _, data := range images[true] {
		f.Add(data, true, true)
		f.Add(data, false, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, closed, readOnly bool) {
		got, err := load(images[closed].with(t, lastSegment, data), dir, origin, readOnly)
		if errors.Is(err, wal.ErrDamaged) {
			return
		}
		must.Pass(t, err)
		if len(got) < 5 || closed && len(got) < 7 || !slices.Equal(got, sampleRecords[:min(len(got), 7)]) {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{150, 130 << 10, 2 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			log, end := open(b, vfs.OS, b.TempDir(), origin), origin
			batch := [][]byte{bytes.Repeat([]byte{7}, size)}
			b.SetBytes(int64(size))
			for b.Loop() {
				var err error
				end, err = log.Append(end, batch)
				must.Pass(b, err)
			}
			must.Pass(b, log.Close())
		})
	}
}

// BenchmarkBareSync is the disk's own rate: a small overwrite and a sync.
func BenchmarkBareSync(b *testing.B) {
	file, err := vfs.OS.Create(filepath.Join(b.TempDir(), "file"))
	must.Pass(b, err)
	data := make([]byte, 150)
	for b.Loop() {
		_, err := file.WriteAt(data, 0)
		must.Pass(b, errors.Join(err, file.Sync()))
	}
	must.Pass(b, file.Close())
}

func BenchmarkOpenAppendClose(b *testing.B) {
	dir, end := b.TempDir(), origin
	for b.Loop() {
		log := open(b, vfs.OS, dir, origin)
		end = add(b, log, end, strings.Repeat("x", 150))
		must.Pass(b, log.Close())
	}
}
