// Package importer turns files of events into batches of rows.
//
// A file is read twice. A survey reads its start, and goes on only while
// something that the whole file must decide is open. Then the file is cut into
// chunks of whole rows, which are decoded on all cores, given their keys in file
// order, and committed.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/row"
)

// A Sink stores batches.
type Sink interface {
	// Commit judges each item in order, stores the good ones durably, and calls
	// refused for the others before it returns. With stopAtRefusal nothing after
	// the first refused item is stored. Calls come one at a time, in file order,
	// and the batch is reused afterwards.
	Commit(ctx context.Context, b *row.Batch, stopAtRefusal bool,
		refused func(index int, verdict api.Verdict, detail string)) (applied, replayed int, err error)
}

// Run imports one file. Times without a zone are in zone. It calls open only
// once there is something to store, or the file has turned out to be empty.
// Faults of the file and the options are [api.ErrInvalid]. The file is read on
// the calling goroutine alone; callbacks come from another, one at a time.
func Run(ctx context.Context, file io.Reader, opts api.ImportOptions, zone *time.Location,
	open func() (Sink, error)) (api.ImportSummary, error) {
	return run(ctx, file, opts, zone, open, sizes{survey: 128 << 10, chunk: 1 << 20})
}

// sizes are the bytes of input in a chunk of each pass.
type sizes struct{ survey, chunk int }

// A job is what is known about one file. It does not change once the survey is over.
type job struct {
	opts   api.ImportOptions
	naming naming
	clock  clock
	format format
	// survey is nil once it is over.
	survey   *survey
	warnings []string
}

// A format reads one kind of file.
type format interface {
	name() string
	// splitter starts a pass over the file.
	splitter() splitter
	// decoder returns a function for one goroutine, which adds the rows of the builder's chunk.
	decoder(b *builder) func()
	// undecided reports whether the survey must read on for the format's sake.
	undecided(s *survey) bool
	// decide ends the survey.
	decide(j *job) error
}

func run(ctx context.Context, file io.Reader, opts api.ImportOptions, zone *time.Location,
	open func() (Sink, error), size sizes) (api.ImportSummary, error) {
	j := &job{opts: opts, naming: newNaming(&opts)}
	var err error
	if j.clock, err = newClock(cmp.Or(zone, time.UTC), opts.TimeFormat); err != nil {
		return api.ImportSummary{}, err
	}
	if opts.Decimal != "" && opts.Decimal != "." && opts.Decimal != "," {
		return api.ImportSummary{}, apierr.Errorf(api.ErrInvalid, "--decimal is %q: give '.' or ','", opts.Decimal)
	}
	in := newInput(file)
	defer in.close()
	if err := j.runSurvey(ctx, in, size.survey); err != nil {
		return api.ImportSummary{}, j.located(err)
	}
	if opts.DryRun {
		size.chunk = size.survey
	}
	if t, ok := j.format.(*table); ok {
		size.chunk = t.chunkBytes(size.chunk)
	}
	c := &committer{job: j, open: open, keys: newKeyMaker(opts.Source)}
	err = j.load(ctx, in, size.chunk, c)
	if err == nil {
		err = c.finish()
	}
	if errors.Is(err, errPreviewFull) {
		err = nil
	}
	return c.summarize(err == nil), j.located(err)
}

// load is the second pass.
func (j *job) load(ctx context.Context, in *input, size int, to *committer) error {
	text, err := in.text(true)
	if err != nil {
		return err
	}
	workers := runtime.GOMAXPROCS(0)
	inFlight := workers + 4 // the others are being read, or are ready for the committer
	free, undecoded, ordered := make(chan *chunk, inFlight), make(chan *chunk, inFlight), make(chan *chunk, inFlight)
	for range inFlight {
		free <- &chunk{decoded: make(chan struct{}, 1)}
	}

	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			decode := j.newDecoder()
			for c := range undecoded {
				decode(c)
				c.decoded <- struct{}{}
			}
		})
	}
	stopped := make(chan struct{})
	group.Go(func() {
		defer close(stopped)
		for c := range ordered {
			<-c.decoded
			if err = cmp.Or(to.commit(ctx, c), c.err); err != nil {
				return
			}
			free <- c
		}
	})

	chunks := newChunker(text, j.format.splitter(), size)
	for more := true; more; {
		select {
		case c := <-free:
			more = chunks.next(c)
			undecoded <- c
			ordered <- c
		case <-stopped:
			more = false
		}
	}
	close(undecoded)
	close(ordered)
	group.Wait()
	return err
}

// A fault is something wrong with the file, at a line or, with line 0, as a whole.
type fault struct {
	line  int64
	cause string
}

func faultf(line int64, format string, args ...any) error {
	return &fault{line: line, cause: fmt.Sprintf(format, args...)}
}

func (f *fault) Error() string { return f.cause }

// located puts the file's name and line before a fault.
func (j *job) located(err error) error {
	f, ok := errors.AsType[*fault](err)
	if !ok {
		return err
	}
	place := cmp.Or(j.opts.Name, "the input")
	if f.line > 0 {
		place = fmt.Sprintf("%s, line %d", place, f.line)
	}
	return apierr.Errorf(api.ErrInvalid, "%s: %s", place, f.cause)
}

func (j *job) warnf(format string, args ...any) {
	j.warnings = append(j.warnings, fmt.Sprintf(format, args...))
}
