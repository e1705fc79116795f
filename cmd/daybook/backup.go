package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/vfs"
)

// withArchive opens a directory or a bucket for the length of a call.
func withArchive(ctx context.Context, place string, use func(api.Archive) error) error {
	if !isURL(place) {
		return use(backup.Directory{FS: vfs.OS, Path: place})
	}
	b, err := bucket.Open(ctx, place)
	if err != nil {
		return usageError{err}
	}
	return errors.Join(use(b), b.Close())
}

func (a *app) backupCommand() *cobra.Command {
	var options backup.Options
	cmd := &cobra.Command{
		Use:   "backup DEST",
		Short: "Copy the store to a directory or a bucket, while writes go on",
		Long: `Add a backup of the whole store to a directory or a bucket. Only the blocks that DEST
lacks are sent, and its earlier backups are kept. S3 credentials are found as the AWS
tools find them.`,
		Example: `  daybook backup /mnt/backups/shop
  daybook backup 's3://backups/shop?region=eu-west-1'
  daybook backup 's3://backups/shop?region=us-east-1&endpoint=http://127.0.0.1:8333'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withArchive(cmd.Context(), args[0], func(archive api.Archive) error {
				return a.withStore(cmd.Context(), reading, func(store api.Store) error { return a.backUp(cmd.Context(), store, archive, options) })
			})
		},
	}
	cmd.Flags().BoolVar(&options.Check, "check", false, "read back every block that is already there, and replace any that is damaged")
	return cmd
}

func (a *app) backUp(ctx context.Context, store api.Store, archive api.Archive, options backup.Options) error {
	source, err := replica.Of(store)
	if err != nil {
		return err
	}
	if held, ok := store.(*local.Store); ok {
		options.Captured = func() { _ = held.Engine.Unlock() } // the lock goes with the process anyway
	}
	done, err := backup.Take(ctx, source, archive, options)
	if err != nil {
		return err
	}
	if done.Repaired > 0 {
		a.warn("replaced %s that had been damaged at the destination", render.Plural(int64(done.Repaired), "block"))
	}
	if a.json {
		return a.out.JSON(done)
	}
	a.out.Line(render.Bold.Format("Backup %d", done.Number), render.Plain.Format(": %s in %s. Sent %d of %s, %s.",
		render.Plural(done.Events, "event"), render.Plural(int64(done.Books), "book"),
		done.Sent, render.Plural(int64(done.Blocks), "block"), humanize.Bytes(uint64(done.Bytes))))
	return nil
}

func (a *app) restoreCommand() *cobra.Command {
	var number int
	var list bool
	var into clusterFlags
	cmd := &cobra.Command{
		Use:   "restore SRC",
		Short: "Fill an empty store from a backup",
		Long: `Check a backup, and make a store of it in the empty directory that --store names.
With --nats and --bucket, make a new cluster of it instead.

The original may still be running, so the new store refuses a book's moves and holds its
hooks until you promote that book. What was written after the backup is not there: no
event, key, erasure or revocation of a token.`,
		Example: `  daybook restore /mnt/backups/shop --store ./restored
  daybook restore /mnt/backups/shop --list
  daybook restore 's3://backups/shop?region=eu-west-1' --backup 41 --store ./restored`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("backup") && number < 1 {
				return usagef("--backup takes a number from 1; see them with --list")
			}
			return withArchive(cmd.Context(), args[0], func(archive api.Archive) error {
				if list {
					return a.listBackups(cmd.Context(), archive)
				}
				return a.restore(cmd.Context(), archive, number, &into)
			})
		},
	}
	cmd.Flags().IntVar(&number, "backup", 0, "restore the backup with this `NUMBER` (default: the latest)")
	cmd.Flags().BoolVar(&list, "list", false, "list the backups, and restore none")
	cmd.MarkFlagsMutuallyExclusive("backup", "list")
	into.add(cmd)
	return cmd
}

func (a *app) listBackups(ctx context.Context, archive api.Archive) error {
	backups, err := backup.List(ctx, archive)
	switch {
	case err != nil:
		return err
	case len(backups) == 0:
		return errors.New("there is no finished backup there")
	case a.json:
		return jsonLines(a.out, backups)
	}
	table := a.out.Table("backup", "taken")
	for _, b := range backups {
		_ = table.Row(render.Count(int64(b.Number)), a.out.Time(b.At)) // the screen keeps a failure for run
	}
	table.End()
	return nil
}

func (a *app) restore(ctx context.Context, archive api.Archive, number int, into *clusterFlags) error {
	var restored api.BackupInfo
	place := a.store
	clustered, err := into.wanted()
	switch {
	case err != nil:
		return err
	case clustered:
		place = "the cluster " + into.options.Name
		restored, err = into.restore(ctx, archive, number, slog.New(slog.NewTextHandler(logWriter{a.notes}, nil)))
	case isURL(a.store):
		return usagef("a backup is restored into a directory: name one with --store")
	default:
		restored, err = backup.Restore(ctx, archive, number, a.store, engine.Options{})
	}
	if err != nil {
		return fmt.Errorf("cannot restore: %w", err)
	}
	if a.json {
		return a.out.JSON(restored)
	}
	a.out.Line(render.Plain.Format("Restored backup %d, taken ", restored.Number), a.out.Time(restored.At), render.Plain.Format(", into %s.", place))
	a.hint("Erasures and token revocations since then must be made again.")
	a.hint("Once the original has stopped, let a book take moves and deliver hooks with: %s", a.commandLine("promote", "BOOK"))
	return nil
}
