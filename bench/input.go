package main

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math/rand/v2"
	"os"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/daybook/daybook/api"
)

const maxLine = 2 << 20

// decodeEvents streams the events of JSON Lines.
func decodeEvents(r io.Reader) iter.Seq2[*api.Event, error] {
	return func(yield func(*api.Event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, maxLine), maxLine)
		for lines.Scan() {
			var e api.Event
			err := jsonv2.Unmarshal(lines.Bytes(), &e)
			if !yield(&e, err) {
				return
			}
		}
		if lines.Err() != nil {
			yield(nil, lines.Err())
		}
	}
}

// eachEvent visits a file's events, numbered from 1.
func eachEvent(path string, visit func(number int64, e *api.Event) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer closeInto(&err, file)
	var number int64
	for e, err := range decodeEvents(file) {
		if number++; err == nil {
			err = visit(number, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstEvents reads up to limit events into memory.
func firstEvents(path string, limit int) ([]api.Event, error) {
	events := make([]api.Event, 0, limit)
	errEnough := errors.New("enough")
	err := eachEvent(path, func(_ int64, e *api.Event) error {
		if events = append(events, *e); len(events) == limit {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return events, err
}

// sampleEvents picks events from all over a file: so many that a read which
// goes through them does not stay in the processor's caches.
func sampleEvents(path string) (events []api.Event, err error) {
	const picks = 20_000
	size, err := diskBytes(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, file)
	random, lines := rand.New(rand.NewPCG(1, 3)), bufio.NewReader(nil)
	for range picks {
		lines.Reset(io.NewSectionReader(file, random.Int64N(int64(size)), 2*maxLine))
		_, _ = lines.ReadBytes('\n') // the rest of a line; the next read reports any error
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			continue
		}
		var e api.Event
		if err := errors.Join(err, jsonv2.Unmarshal(line, &e)); err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	// Left to the kernel, the writing would happen during some later timing.
	return errors.Join(fill(file), file.Sync(), file.Close())
}
