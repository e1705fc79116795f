package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/server"
)

func (a *app) importCommand() *cobra.Command {
	job := importJob{app: a}
	cmd := &cobra.Command{
		Use:   "import BOOK FILE...",
		Short: "Read events from CSV, TSV, JSON or XES files",
		Long: `Read events from CSV, TSV, JSON Lines, a JSON array or XES, plain or gzipped, into a
book, which is made if need be. A FILE of - is standard input. OTLP and CloudEvents in JSON
are recognized, and take no flags.

Usual column names (case id, activity, timestamp, resource and the like) need no flags.
A COLUMN of - means none. Every other column becomes data. Importing is safe to repeat and
to interrupt: rows that the book already has are not added again.`,
		Example: `  daybook import fines road_traffic_fines.xes.gz --tz Europe/Rome
  daybook import tickets export.csv --subject number --type state --at updated --dry-run
  daybook import orders 2026-*.jsonl --rejects bad.jsonl`,
		SuggestFor: []string{"load", "ingest"},
		RunE: func(cmd *cobra.Command, args []string) error {
			job.book = args[0]
			return job.run(cmd.Context(), args[1:])
		},
	}
	flags, options := cmd.Flags(), &job.options
	flags.StringVar(&options.Subject, "subject", "", "the `COLUMN` that says what each event is about")
	flags.StringVar(&options.Type, "type", "", "the `COLUMN` that says what happened")
	flags.StringVar(&options.At, "at", "", "the `COLUMN` that says when")
	flags.StringVar(&options.Actor, "actor", "", "the `COLUMN` that says who")
	flags.StringVar(&options.Key, "key", "", "the `COLUMN` that is unique to each event")
	flags.StringArrayVar(&options.Omit, "omit", nil, "leave out a `COLUMN` (may be repeated)")
	flags.StringVar(&options.Zone, "tz", "", "the `ZONE` of times without one, and of a new book")
	flags.StringVar(&options.TimeFormat, "time-format", "", "how times are written, in `STRFTIME`: '%d/%m/%Y %H:%M'; for numbers, unix, ticks, filetime or excel")
	flags.StringVar(&options.Decimal, "decimal", "", "the `MARK` between a number's whole and fraction: . or ,")
	flags.StringArrayVar(&options.Null, "null", nil, "a cell's `TEXT` that means no value, such as NA (may be repeated)")
	flags.StringVar(&options.Source, "source", "", "a `NAME` that tells this file's rows from like rows of other files")
	flags.StringVar(&job.rejectsPath, "rejects", "", "set bad rows aside in this `FILE` and go on")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the first events and store nothing")
	return cmd
}

// An importJob is one run of import, over one or more files.
type importJob struct {
	*app
	book        string
	options     api.ImportOptions
	rejectsPath string
	files       []fileSummary
}

type fileSummary struct {
	File string `json:"file,omitempty"`
	api.ImportSummary
	Files []fileSummary `json:"files,omitempty"`
}

func (j *importJob) run(ctx context.Context, paths []string) (err error) {
	if _, err := calendar.LoadZone(j.options.Zone); err != nil {
		return usagef("--tz: %w", err)
	}
	if err := engine.CheckName(j.book); err != nil {
		return err
	}
	keepHeapTight()
	// Every file is opened before anything is stored or locked.
	var inputs []*input
	for _, path := range paths {
		in, err := j.openInput(path)
		if err != nil {
			return err
		}
		defer in.close()
		inputs = append(inputs, in)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if j.rejectsPath != "" {
		finish, startErr := j.startRejects(paths)
		if startErr != nil {
			return startErr
		}
		defer func() { err = finish(err) }()
	}

	err = j.withTarget(ctx, func(store api.Store) error {
		for _, in := range inputs {
			if err := j.importFile(ctx, store, in); err != nil {
				return err
			}
		}
		return nil
	})
	if j.json && len(j.files) > 0 {
		_ = j.out.JSON(j.total()) // the screen keeps a failure for run
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; what was stored is safe, and the same command will finish the job")
	}
	if err == nil && !j.options.DryRun {
		j.suggest("fields", j.book)
	}
	return err
}

// withTarget opens the store. A dry run with no store uses a scratch one, so that it leaves nothing behind.
func (j *importJob) withTarget(ctx context.Context, use func(api.Store) error) error {
	if !j.options.DryRun {
		return j.withStore(ctx, creating, use)
	}
	if err := j.withStore(ctx, reading, use); !errors.As(err, new(noStoreError)) {
		return err
	}
	dir, err := os.MkdirTemp("", "daybook-dry-run-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scratch := *j.app
	scratch.store = filepath.Join(dir, "store")
	return scratch.withStore(ctx, creating, use)
}

func (j *importJob) importFile(ctx context.Context, store api.Store, in *input) error {
	options := j.options
	options.Name, options.Decoders = in.name, server.Decoders()
	reader, stop := j.watchImport(in, &options)
	summary, err := store.Import(ctx, j.book, reader, options)
	stop()
	if err == nil || summary.Applied+summary.Replayed+summary.Rejected > 0 {
		j.files = append(j.files, fileSummary{File: in.name, ImportSummary: summary})
		if !j.json {
			j.printSummary(ctx, store, in.name, summary, err == nil)
		}
	}
	for _, warning := range summary.Warnings {
		j.warn("%s", warning)
	}
	_ = j.out.Flush()
	return err
}

func (j *importJob) printSummary(ctx context.Context, store api.Store, file string, summary api.ImportSummary, finished bool) {
	if !j.options.DryRun {
		j.out.Imported(j.book, file, summary, finished)
		return
	}
	if _, err := j.openBook(ctx, store, j.book); err != nil { // a new book would take --tz
		j.out.Zone, _ = calendar.LoadZone(j.options.Zone)
	}
	j.out.Preview(file, summary)
}

// total is the summary of one file, or the sums over several with each under "files".
func (j *importJob) total() (total fileSummary) {
	if len(j.files) == 1 {
		return j.files[0]
	}
	total.Files = j.files
	for _, file := range j.files {
		total.Applied += file.Applied
		total.Replayed += file.Replayed
		total.Rejected += file.Rejected
	}
	return total
}
