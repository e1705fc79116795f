package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/pprof"
	"time"

	"github.com/daybook/daybook/api"
)

// childVariable carries a job to a new process of this program.
const childVariable = "DAYBOOK_BENCH_JOB"

// A job is work that needs a process of its own, so that its memory can be measured.
type job struct {
	Kind jobKind
	// Store is a directory, or for DuckDB a data source.
	Store, File string
	Statements  []string
	// Subject, Type, At and Null are options of an import.
	Subject, Type, At string
	Null              []string
	Events            int
	Keyed             bool
	CPUProfile        string
}

type jobKind string

const (
	importJob jobKind = "import"
	duckJob   jobKind = "duckdb"
	keysJob   jobKind = "keys"
	growJob   jobKind = "grow"
)

// An outcome is what a job measured of itself. The kernel's own figure for a
// child's peak would start from its parent's.
type outcome struct {
	Seconds float64
	// PeakBytes counts mapped files. OwnBytes does not.
	PeakBytes, OwnBytes float64
}

func (c *config) runChild(j job) (o outcome, err error) {
	if c.cpuProfile != "" && j.Kind != duckJob {
		j.CPUProfile = c.cpuProfile + "." + string(j.Kind)
	}
	self, err := os.Executable()
	if err != nil {
		return o, err
	}
	text, err := json.Marshal(j)
	if err != nil {
		return o, err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+string(text)), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return o, fmt.Errorf("the %s job: %w", j.Kind, err)
	}
	return o, json.Unmarshal(output, &o)
}

// runChildIfAsked returns only if this process has no job.
func runChildIfAsked() {
	text := os.Getenv(childVariable)
	if text == "" {
		return
	}
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err == nil {
		err = j.report()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (j *job) report() error {
	return profiled(j.CPUProfile, func() error {
		start := time.Now()
		o, err := j.do()
		if err != nil {
			return err
		}
		o.Seconds = cmp.Or(o.Seconds, time.Since(start).Seconds())
		if o.PeakBytes, err = procBytes("/proc/self/status", "VmHWM"); err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(o)
	})
}

func (j *job) do() (o outcome, err error) {
	if j.Kind == duckJob {
		return o, runDuck(j.Store, j.Statements...)
	}
	book, err := createBook(j.Store)
	if err != nil {
		return o, err
	}
	defer closeInto(&err, book)
	switch j.Kind {
	case importJob:
		return o, book.importFile(j.File, api.ImportOptions{Subject: j.Subject, Type: j.Type, At: j.At, Null: j.Null})
	case keysJob:
		return holdKeys(book, j.Events, j.Keyed)
	case growJob:
		return grow(book, j.Events, j.File)
	}
	return o, errors.New("unknown job")
}

// profiled runs work under the CPU profiler, if there is a path for the profile.
func profiled(path string, work func() error) (err error) {
	if path == "" {
		return work()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer closeInto(&err, file)
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return work()
}
