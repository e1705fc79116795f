package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) createCommand() *cobra.Command {
	var flags settingsFlags
	cmd := &cobra.Command{
		Use:   "create BOOK",
		Short: "Make an empty book",
		Long: `Make an empty book, and the store if there is none yet.

A book's name has lower-case letters, digits, - and _.` + retryWindowHelp,
		Example: `  daybook create orders
  daybook create payments --brand PAY --tz Europe/Rome --retry-window 3d
  daybook create spans --retry-window 1h --retain 30d`,
		SuggestFor:        []string{"init", "new"},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := flags.settings()
			// The name is checked here too, so that a bad one makes no store.
			if err := cmp.Or(err, engine.CheckName(args[0])); err != nil {
				return err
			}
			return a.withStore(cmd.Context(), creating, func(store api.Store) error {
				book, err := store.Create(cmd.Context(), args[0], settings)
				if err != nil {
					return err
				}
				return a.printSettings(cmd, "Created", book)
			})
		},
	}
	flags.add(cmd)
	return cmd
}

const retryWindowHelp = `

Idempotency keys are kept for ever, unless you give a retry window: the longest time
for which your slowest client or replay tool goes on resending. Each key is then kept
for at least 3.5 times that long.

--retain drops events, a block at a time, once they were recorded that long ago and
their keys are forgotten. It needs a retry window, and a book without moves or a process.`

type settingsFlags struct{ brand, zone, retryWindow, retain string }

func (f *settingsFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.brand, "brand", "", "the three capital `LETTERS` that start its ids, for good (default: from the name)")
	cmd.Flags().StringVar(&f.zone, "tz", "", "the `ZONE` of its days and of times without one, such as Europe/Rome (at first UTC)")
	cmd.Flags().StringVar(&f.retryWindow, "retry-window", "", "how long clients go on resending: a `DURATION` such as 24h, or never")
	cmd.Flags().StringVar(&f.retain, "retain", "", "drop events that were recorded longer ago than a `DURATION` such as 30d, or keep them forever")
}

func (f *settingsFlags) settings() (api.Settings, error) {
	settings := api.Settings{Brand: f.brand, Zone: f.zone}
	if _, err := id.ParseBrand(f.brand); err != nil && f.brand != "" {
		return settings, usagef("--brand: %w", err)
	}
	if _, err := calendar.LoadZone(f.zone); err != nil {
		return settings, usagef("--tz: %w", err)
	}
	if f.retain != "" {
		keep, err := calendar.ParseDuration(f.retain)
		if f.retain != "forever" && (err != nil || keep.Nominal() <= 0) {
			return settings, usagef("--retain takes a positive duration, such as 12h, 30d or 2w, or forever")
		}
		settings.Retain = new(keep.Nominal())
	}
	if f.retryWindow == "" {
		return settings, nil
	}
	keys := horizon.Never()
	if f.retryWindow != "never" {
		window, err := calendar.ParseDuration(f.retryWindow)
		if err == nil {
			keys, err = horizon.Outliving(window.Nominal())
		}
		if err != nil {
			return settings, usagef("--retry-window takes a duration or never: %w", err)
		}
	}
	settings.Horizon = &keys
	return settings, nil
}

func (a *app) printSettings(cmd *cobra.Command, done string, book api.Book) error {
	info, err := book.Info(cmd.Context())
	if err != nil {
		return err
	}
	if a.json {
		return a.booksJSON(info)
	}
	retention := ""
	if info.Retain > 0 {
		retention = "; events are dropped after " + render.Retention(info.Retain)
	}
	a.out.Line(render.Plain.Text(done+" "), render.Bold.Text(info.Name),
		render.Plain.Format(": brand %s, zone %s; %s%s.", info.Brand, cmp.Or(info.Zone, "UTC"), info.Horizon, retention))
	return nil
}
