package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/exporter"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) exportCommand() *cobra.Command {
	var filter filterFlags
	var ids rangeFlags
	var formatName, path string
	cmd := &cobra.Command{
		Use:   "export BOOK",
		Short: "Write events as JSON Lines, CSV or Parquet",
		Long: `Write a book's events to standard output or a file.

JSON Lines imports back to the same events. CSV and Parquet have a column for each data
path. In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it.
Parquet columns are typed, and decimals stay exact.` + timesHelp,
		Example: `  daybook export orders > orders.jsonl
  daybook export orders --output orders.parquet
  daybook export orders --format csv --where 'type == "refunded"' --since 2026-03-01`,
		SuggestFor: []string{"dump"},
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := exportFormat(formatName, path)
			if err != nil {
				return err
			}
			export := func(ctx context.Context, to io.Writer) (events int64, err error) {
				err = a.withBook(ctx, reading, args[0], func(book openBook) error {
					times := a.times()
					query := filter.query(times, ids.list(times))
					if times.err != nil {
						return times.err
					}
					a.warnAbout(ctx, book, "", filter.where)
					events, err = exporter.Export(ctx, to, book.Book, format, query)
					return err
				})
				return events, err
			}
			if path != "" && path != "-" {
				return a.exportToFile(cmd.Context(), path, export)
			}
			if format == exporter.Parquet && a.out.IsTerminal() {
				return usagef("Parquet is not text: add --output %s.parquet", args[0])
			}
			_, err = export(cmd.Context(), a.out.Raw())
			return err
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "", "`jsonl|csv|parquet` (default: by the file's ending, else jsonl)")
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to a `FILE`, which appears only once it is whole")
	filter.add(cmd)
	ids.add(cmd)
	formats := cobra.FixedCompletions([]string{"jsonl", "csv", "parquet"}, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("format", formats) // fails only for an unknown flag
	return cmd
}

func exportFormat(name, path string) (exporter.Format, error) {
	if name == "" {
		if format, err := exporter.ParseFormat(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); err == nil {
			return format, nil
		}
		return exporter.JSONLines, nil
	}
	format, err := exporter.ParseFormat(name)
	if err != nil {
		return "", usagef("--format: %w", err)
	}
	return format, nil
}

func (a *app) exportToFile(ctx context.Context, path string, export func(context.Context, io.Writer) (int64, error)) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	file, err := a.createOutput("--output", path, nil)
	if err != nil {
		return err
	}
	defer file.discard()
	events, err := export(ctx, file)
	if err == nil {
		err = file.commit()
	} else if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		if file.target == "" {
			return fmt.Errorf("%w\nwhat went to %s is incomplete", err, path)
		}
		return fmt.Errorf("%w\n%s was not written", err, path)
	}
	if file.target == "" { // the file may be standard output by another name
		return nil
	}
	if a.json {
		return a.out.JSON(struct {
			File   string `json:"file"`
			Events int64  `json:"events"`
		}{path, events})
	}
	a.hint("Wrote %s to %s.", render.Plural(events, "event"), path)
	return nil
}
