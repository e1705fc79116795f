package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

// describeRun prints what a reader needs to repeat the run.
func describeRun(out io.Writer, c *config, args []string) error {
	model, err := procField("/proc/cpuinfo", "model name")
	if err != nil {
		model = runtime.GOARCH
	}
	memory, err := procBytes("/proc/meminfo", "MemTotal")
	if err != nil {
		return err
	}
	versions := []string{runtime.Version()}
	if info, ok := debug.ReadBuildInfo(); ok && c.hasPeer(pebbleName) {
		for _, module := range info.Deps {
			if module.Path == "github.com/cockroachdb/pebble/v2" {
				versions = append(versions, pebbleName+" "+module.Version)
			}
		}
	}
	if c.hasPeer(sqliteName) {
		version, _, _ := sqlite3.Version()
		versions = append(versions, sqliteName+" "+version)
	}
	for _, server := range []struct{ name, driver, source, query string }{
		{duckName, "duckdb", "", "SELECT version()"},
		{postgresName, "pgx", c.postgres, "SHOW server_version"},
	} {
		if c.hasPeer(server.name) {
			version, err := queryOnce(server.driver, server.source, server.query)
			if err != nil {
				return fmt.Errorf("%s: %w", server.name, err)
			}
			versions = append(versions, fmt.Sprint(server.name, " ", version[0][0]))
		}
	}
	command := strings.Join(append([]string{"go run ."}, args...), " ")
	if c.postgres != "" { // it may hold a password
		command = strings.ReplaceAll(command, c.postgres, "URL")
	}
	fmt.Fprintf(out, "- Command: `%s`\n- Machine: %s, %d cores, %s of memory\n- Versions: %s\n",
		command, model, runtime.NumCPU(), byteCount.format(memory), strings.Join(versions, ", "))
	fmt.Fprintf(out, "- Figures are medians of %d rounds, ± half their range; one without ± ran once. Ratios above 1 favour Daybook.\n", c.rounds)
	fmt.Fprintf(out, "- A timed write ends after %s events or %v (%v with one event a call), and says how many it wrote.\n",
		quantity(float64(c.writes)), c.writeTime, c.writeTime/10)
	return nil
}

func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func procBytes(path, name string) (float64, error) {
	field, err := procField(path, name)
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(field, " kB"), 64)
	return kibibytes * 1024, err
}

// ownMemory is the process's resident memory less its mapped files: the Go heap
// and whatever was mapped beside it.
func ownMemory() (float64, error) { return procBytes("/proc/self/status", "RssAnon") }

// eachFile opens every file at or under a path.
func eachFile(root string, visit func(*os.File) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(visit(file), file.Close())
	})
}

func diskBytes(root string) (total float64, err error) {
	err = eachFile(root, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil {
			total += float64(info.Size())
		}
		return err
	})
	return total, err
}

// warmFiles brings files into the page cache.
func warmFiles(root string) error {
	return eachFile(root, func(file *os.File) error {
		_, err := io.Copy(io.Discard, file)
		return err
	})
}

// evictFiles drops files from the page cache. The kernel keeps dirty and mapped
// pages, so it syncs first, and nothing may have them open.
func evictFiles(root string) error {
	return eachFile(root, func(file *os.File) error {
		return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
	})
}

// syncRate is how many durable 4 KiB writes the disk takes a second, at its best:
// over blocks that are already allocated, through the page cache or around it.
func syncRate(dir string, limit time.Duration) (best float64, err error) {
	const block, blocks = 4096, 4096
	file, err := os.Create(filepath.Join(dir, "syncs"))
	if err != nil {
		return 0, err
	}
	defer closeInto(&err, file)
	page, err := unix.Mmap(-1, 0, block, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE) // direct writes need alignment
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, unix.Munmap(page)) }()
	copy(page, strings.Repeat("sync", block/4))
	for range blocks {
		if _, err := file.Write(page); err != nil {
			return 0, err
		}
	}
	if err := file.Sync(); err != nil {
		return 0, err
	}
	for _, mode := range []int{0, unix.O_DIRECT} {
		if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, mode); err != nil {
			break // this file system has no direct writes
		}
		start, syncs := time.Now(), 0
		for ; syncs == 0 || time.Since(start) < limit/2; syncs++ {
			_, err := file.WriteAt(page, int64(syncs%blocks*block))
			if err = errors.Join(err, unix.Fdatasync(int(file.Fd()))); err != nil {
				return 0, err
			}
		}
		best = max(best, float64(syncs)/time.Since(start).Seconds())
	}
	return best, nil
}
