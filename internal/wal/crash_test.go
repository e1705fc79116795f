package wal_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/vfs/crashfs"
	"github.com/daybook/daybook/internal/wal"
)

var seeds = flag.Uint64("seeds", 200, "simulations to run, of 25 crashes each")

// A simulation runs one log through many lives, each ended by a fault.
type simulation struct {
	rng   *rand.Rand
	fs    *crashfs.FS
	start wal.Mark   // as a manifest would hold it
	marks []wal.Mark // by Seq, of every record that may be stored
	sure  uint64     // the last record that was acknowledged or read
}

var errBroken = errors.New("broken promise")

func simulate(seed uint64, ignore func(string) bool) error {
	s := simulation{rng: rand.New(rand.NewPCG(seed, 1)), fs: crashfs.New(seed), start: origin, marks: []wal.Mark{origin}}
	s.fs.IgnoreSyncs(ignore)
	for life := range 25 {
		s.arrangeFaults()
		err := s.live()
		injected := errors.Is(err, crashfs.ErrCrashed) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC)
		if err != nil && !injected {
			return fmt.Errorf("seed %d, life %d: %w", seed, life, err)
		}
		if s.rng.IntN(2) == 0 {
			s.fs = s.fs.Kill()
		} else {
			s.fs = s.fs.PowerCut()
		}
	}
	return nil
}

func (s *simulation) arrangeFaults() {
	s.fs.SetCapacity(0)
	s.fs.CrashAt(1 + s.rng.IntN(70))
	switch s.rng.IntN(5) {
	case 0:
		s.fs.SetCapacity(s.fs.Used() + 1 + s.rng.Int64N(30000))
	case 1, 2:
		s.fs.Fail(func(op crashfs.Op, _ string) error {
			// With Truncate failing, a failed batch stays in the cache.
			if op == crashfs.Truncate || op == crashfs.Sync && s.rng.IntN(5) == 0 || s.rng.IntN(60) == 0 {
				return syscall.EIO
			}
			return nil
		})
	}
}

func (s *simulation) live() error {
	log, err := wal.Open(s.fs, dir, s.start, false)
	if err != nil {
		return err
	}
	end := s.start
	for record, err := range log.Read(s.start) {
		if err != nil {
			return err
		}
		if end = end.Next(record.Data); end.Seq >= uint64(len(s.marks)) || end != s.marks[end.Seq] {
			return fmt.Errorf("%w: record %d was never written", errBroken, end.Seq)
		}
	}
	if end.Seq < s.sure {
		return fmt.Errorf("%w: the log ends at %d, not %d", errBroken, end.Seq, s.sure)
	}
	s.sure, s.marks = end.Seq, s.marks[:end.Seq+1]
	for steps := s.rng.IntN(20); steps > 0 && err == nil; steps-- {
		err = s.step(log)
	}
	return errors.Join(err, log.Close())
}

func (s *simulation) step(log wal.Log) error {
	switch s.rng.IntN(8) {
	case 0:
		return log.Cut()
	case 1:
		s.start = s.marks[min(s.sure, s.start.Seq+s.rng.Uint64N(12))]
		return log.Trim(s.start)
	}
	batch := make([][]byte, 1+s.rng.IntN(3))
	for i := range batch {
		batch[i] = make([]byte, s.rng.IntN(1<<s.rng.IntN(14)))
		for j := 0; j < len(batch[i]); j += 1 + s.rng.IntN(600) {
			batch[i][j] = byte(s.rng.Uint32())
		}
		s.marks = append(s.marks, s.marks[len(s.marks)-1].Next(batch[i]))
	}
	end, err := log.Append(s.marks[s.sure], batch)
	if err == nil {
		s.sure = end.Seq
	}
	return err
}

func TestCrashes(t *testing.T) {
	for seed := range *seeds {
		must.Pass(t, simulate(seed, nil))
	}
}

func TestAMissingSyncIsCaught(t *testing.T) {
	for _, suffix := range []string{".log", "wal", "book", "synced.tmp"} {
		var err error
		for seed := uint64(0); seed < 200 && err == nil; seed++ {
			err = simulate(seed, func(name string) bool { return strings.HasSuffix(name, suffix) })
		}
		if !errors.Is(err, errBroken) && !errors.Is(err, wal.ErrDamaged) {
			t.Errorf("with no syncs of *%s: %v", suffix, err)
		}
	}
}
