package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
)

// spoolEvents bounds the temporary file of a streamed import, to about 2 GB.
const spoolEvents = 10_000_000

// grow streams the generator into a book, and copies some events to the picks
// file. The generator is slower than the import and would take one of its cores,
// so the two take turns over a spool file, and only the import's turns are timed.
func grow(o *openedBook, events int, picksPath string) (result outcome, err error) {
	generated, feed := io.Pipe()
	defer closeInto(&err, generated)
	go func() { feed.CloseWithError(orders.Write(feed, events, 1)) }()
	lines := bufio.NewReaderSize(generated, maxLine)

	spoolPath, stride := picksPath+".spool", max(1, events/50_000)
	var picks []byte
	peak := watchOwnMemory()
	for done := 0; done < events && err == nil; {
		err = writeFile(spoolPath, func(w io.Writer) error {
			spool := bufio.NewWriterSize(w, 1<<20)
			for end := min(done+spoolEvents, events); done < end; done++ {
				line, err := lines.ReadSlice('\n')
				if err != nil {
					return err
				}
				if done%stride == 0 {
					picks = append(picks, line...)
				}
				_, _ = spool.Write(line) // Flush reports a failure
			}
			return spool.Flush()
		})
		if err == nil {
			start := time.Now()
			err = errors.Join(o.importFile(spoolPath, api.ImportOptions{}), o.book.Compact(context.Background()))
			result.Seconds += time.Since(start).Seconds()
		}
	}
	result.OwnBytes = peak()
	if err != nil {
		return result, err
	}
	return result, errors.Join(os.Remove(spoolPath), os.WriteFile(picksPath, picks, 0o600), o.indexStages(orders.Process))
}

// watchOwnMemory samples ownMemory until the function that it returns is called for the peak.
func watchOwnMemory() func() float64 {
	answers := make(chan float64)
	go func() {
		ticks := time.Tick(20 * time.Millisecond)
		for peak := 0.0; ; {
			if own, err := ownMemory(); err == nil {
				peak = max(peak, own)
			}
			select {
			case answers <- peak:
				return
			case <-ticks:
			}
		}
	}()
	return func() float64 { return <-answers }
}
