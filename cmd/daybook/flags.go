package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
)

const timesHelp = `

A TIME is RFC 3339, a date or time in the book's zone (2026-03-01, '2026-03-01 14:30'),
or a distance from now (-2h, +3d).`

// A timeReader reads the times in flags, in one zone and from one wall clock. It keeps its first error.
type timeReader struct {
	zone *time.Location
	now  int64
	err  error
}

// times returns a reader for the zone of the book that is open.
func (a *app) times() *timeReader {
	return &timeReader{zone: a.out.Zone, now: time.Now().UnixNano()}
}

func (r *timeReader) time(flag, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	nanos, err := calendar.ParseTime(text, r.zone, r.now)
	if err != nil {
		r.err = cmp.Or(r.err, usagef("%s: %w", flag, err))
	}
	return calendar.Time(nanos)
}

func (r *timeReader) bound(flag, text string) api.Bound {
	if text == "" {
		return api.Bound{}
	}
	event, idErr := id.Parse(text)
	if idErr == nil {
		return api.Bound{ID: event}
	}
	nanos, timeErr := calendar.ParseTime(text, r.zone, r.now)
	if timeErr != nil {
		r.err = cmp.Or(r.err, usagef("%s takes an id or a time\n%w\n%w", flag, idErr, timeErr))
	}
	return api.Bound{Time: calendar.Time(nanos)}
}

// clockFlags choose which history is folded, when, and through which process.
type clockFlags struct {
	now, asOf, knownAt, processFile string
	process                         string // the file's text, once loaded
}

func (f *clockFlags) addCuts(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.asOf, "as-of", "", "travel back: keep only what happened up to this `TIME`")
	cmd.Flags().StringVar(&f.knownAt, "known-at", "", "keep only what was recorded before this `ID|TIME`")
}

func (f *clockFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.now, "now", "", "judge deadlines at this `TIME`, hiding no event")
	f.addCuts(cmd)
	cmd.Flags().StringVar(&f.processFile, "process", "", "read the history through the process in this `FILE`, without storing it")
}

// load reads the process file. It comes before the store's lock, which the file's writer may need.
func (f *clockFlags) load(a *app) (err error) {
	if f.processFile != "" {
		f.process, err = a.readProcess(f.processFile)
	}
	return err
}

func (f *clockFlags) clocks(times *timeReader) api.Clocks {
	return api.Clocks{
		Now:     times.time("--now", f.now),
		AsOf:    times.time("--as-of", f.asOf),
		KnownAt: times.bound("--known-at", f.knownAt),
		Process: f.process,
	}
}

// rangeFlags keep a range of ids.
type rangeFlags struct{ fromID, toID string }

func (f *rangeFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.fromID, "from-id", "", "start at this `ID|TIME` of recording")
	cmd.Flags().StringVar(&f.toID, "to-id", "", "stop before this `ID|TIME` of recording")
}

func (f *rangeFlags) list(times *timeReader) api.List {
	return api.List{FromID: times.bound("--from-id", f.fromID), ToID: times.bound("--to-id", f.toID)}
}

// filterFlags choose events.
type filterFlags struct{ where, subject, since, until string }

func (f *filterFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.where, "where", "", "keep the events that match a `FILTER`, such as 'amount > 100'")
	cmd.Flags().StringVar(&f.subject, "subject", "", "keep the events of one `SUBJECT`")
	cmd.Flags().StringVar(&f.since, "since", "", "keep what happened at or after this `TIME`")
	cmd.Flags().StringVar(&f.until, "until", "", "keep what happened before this `TIME`")
}

func (f *filterFlags) query(times *timeReader, list api.List) api.Query {
	return api.Query{
		Where: f.where, Subject: f.subject, List: list,
		Since: times.time("--since", f.since), Until: times.time("--until", f.until),
	}
}
