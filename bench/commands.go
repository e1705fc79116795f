package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// oneShot is the longest that a command on a single subject or page may take.
var oneShot = target{limit: 0.050}

func (b *bench) buildCommand() (string, error) {
	if b.command != "" {
		return b.command, nil
	}
	program := filepath.Join(b.dir, "daybook")
	build := exec.Command("go", "build", "-o", program, "./cmd/daybook")
	build.Dir, build.Env = "..", append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the command (run from bench/, or give -command): %w\n%s", err, output)
	}
	return program, nil
}

// timeCommand times the daybook program from its start to its exit.
func (b *bench) timeCommand(store, stdin string, stdout io.Writer, args ...string) (time.Duration, error) {
	program, err := b.program()
	if err != nil {
		return 0, err
	}
	var complaints bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "DAYBOOK_STORE="+store)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), stdout, &complaints
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("daybook %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return time.Since(start), nil
}

// commandTrials run on a copy of the loaded store, because one of them appends.
func commandTrials(b *bench) []trial {
	return oneShotTrials(b, daybookName, sync.OnceValues(func() (string, error) {
		dir, err := b.stored(b.databases[0])
		if err != nil {
			return "", err
		}
		duplicate := filepath.Join(b.scratch, "commands")
		return duplicate, errors.Join(os.CopyFS(duplicate, os.DirFS(dir)), eachFile(duplicate, (*os.File).Sync))
	}))
}

func oneShotTrials(b *bench, name string, store func() (string, error)) (trials []trial) {
	const subject = "SUBJECT"
	for _, command := range []struct {
		name, line string
		target     target
		// prints is part of what it must print.
		prints string
	}{
		{"start-up", "version", target{}, "daybook"},
		{"`show`", "show events " + subject, oneShot, subject},
		{"`events --newest`", "events events --newest --limit 100", oneShot, "EV"},
		{"`board`", "board events", target{}, b.process.stages[0].name},
		{"`append` of one keyed event", "append events --json", oneShot, "applied"},
	} {
		next := 0
		run := func(int) (sample, error) {
			dir, err := store()
			if err != nil {
				return sample{}, err
			}
			picks, err := b.picks()
			if err != nil {
				return sample{}, err
			}
			var total time.Duration
			runs := 0
			for ; runs == 0 || total < b.readTime; runs++ {
				next++
				fill := strings.NewReplacer(subject, picks[next%len(picks)].Subject)
				event := fill.Replace(fmt.Sprintf(`{"subject":%q,"type":"noted","key":%q}`, subject, rand.Text()))
				var output strings.Builder
				took, err := b.timeCommand(dir, event, &output, strings.Fields(fill.Replace(command.line))...)
				if err != nil {
					return sample{}, err
				}
				if want := fill.Replace(command.prints); !strings.Contains(output.String(), want) {
					return sample{}, fmt.Errorf("no %q in the output: %.200s", want, &output)
				}
				total += took
			}
			return sample{values: []float64{total.Seconds() / float64(runs)}}, nil
		}
		trials = append(trials, trial{
			metrics:  []metric{{"command: " + command.name, seconds, command.target}},
			entrants: []entrant{{name: name, run: run}},
		})
	}
	return trials
}
