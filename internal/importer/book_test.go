package importer

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/row"
)

// A book is a Sink that collects rows and judges their keys.
type book struct {
	opened   bool
	rows     []row.Row
	byKey    map[string]row.Row
	priorIDs []string
}

func (k *book) open() (Sink, error) {
	if !k.opened {
		k.opened, k.byKey = true, map[string]row.Row{}
	}
	return k, nil
}

func (k *book) Commit(_ context.Context, b *row.Batch, stop bool, refused func(int, api.Verdict, string)) (applied, replayed int, err error) {
	for i, item := range b.Items {
		verdict, detail := api.Malformed, item.Malformed()
		if detail == "" {
			var given, stored row.Fields
			if b.Row(i).Split(&given); item.KeyHash != row.Hash(given.Key) {
				return 0, 0, io.ErrNoProgress
			}
			if item.Extra != nil {
				k.priorIDs = append(k.priorIDs, item.Extra.PriorID)
			}
			held, known := k.byKey[string(given.Key)]
			if !known {
				k.rows = append(k.rows, given.Append(nil))
				k.byKey[string(given.Key)] = k.rows[len(k.rows)-1]
				applied++
				continue
			}
			held.Split(&stored)
			if verdict, detail = api.KeyReused, row.Difference(&stored, &given); detail == "" {
				replayed++
				continue
			}
		}
		if refused(i, verdict, detail); stop {
			break
		}
	}
	return applied, replayed, nil
}

// tiny puts a chunk's end at every kind of place.
var tiny = sizes{survey: 16, chunk: 7}

var usual = sizes{survey: 128 << 10, chunk: 2 << 20}

// stream hides that a reader can seek.
type stream struct{ io.Reader }

func (k *book) importFrom(file io.Reader, opts api.ImportOptions, size sizes) (api.ImportSummary, error) {
	zone, err := calendar.LoadZone(opts.Zone)
	if err != nil {
		return api.ImportSummary{}, err
	}
	opts.Name = "f"
	return run(context.Background(), file, opts, zone, k.open, size)
}

func (k *book) mustImport(t *testing.T, text string, opts api.ImportOptions, applied, replayed int64) api.ImportSummary {
	t.Helper()
	s, err := k.importFrom(strings.NewReader(text), opts, usual)
	if err != nil || s.Applied != applied || s.Replayed != replayed {
		t.Fatalf("got %+v, %v; want %d applied and %d replayed", s, err, applied, replayed)
	}
	return s
}

// lines gives each event as "subject type at actor key data", without made keys.
func (k *book) lines() string {
	var lines []string
	for _, r := range k.rows {
		var f row.Fields
		r.Split(&f)
		e, at := f.Event(), ""
		if !e.At.IsZero() {
			at = e.At.Format(time.RFC3339Nano)
		}
		if f.Flags&row.Lasting != 0 {
			e.Key = ""
		}
		var parts []string
		for _, part := range []string{e.Subject, e.Type, at, e.Actor, e.Key, string(e.Data)} {
			if part != "" {
				parts = append(parts, part)
			}
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, "\n")
}

// A sample is a file with the events that it gives, or a part of its error, or both.
type sample struct {
	name, file string
	opts       api.ImportOptions
	want, err  string
	warning    string
}

// check imports each sample whole and, as a stream, in tiny chunks.
func check(t *testing.T, samples []sample) {
	t.Helper()
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			var whole, pieces book
			summary, err := whole.importFrom(strings.NewReader(s.file), s.opts, usual)
			if (err == nil) != (s.err == "") || (err != nil && (!strings.Contains(err.Error(), s.err) || !errors.Is(err, api.ErrInvalid))) {
				t.Fatalf("got the error %v, want %q", err, s.err)
			}
			if got := whole.lines(); got != s.want {
				t.Fatalf("got\n%s\nwant\n%s", got, s.want)
			}
			if whole.opened != (err == nil || s.want != "") {
				t.Errorf("the book was opened: %v", whole.opened)
			}
			if warnings := strings.Join(summary.Warnings, "\n"); !strings.Contains(warnings, s.warning) || (s.warning == "" && warnings != "") {
				t.Errorf("got the warnings %q, want %q", warnings, s.warning)
			}
			if err != nil {
				return
			}
			if _, err := pieces.importFrom(stream{strings.NewReader(s.file)}, s.opts, sizes{usual.survey, tiny.chunk}); err != nil {
				t.Fatalf("in pieces: %v", err)
			}
			for key := range whole.byKey {
				if string(pieces.byKey[key]) != string(whole.byKey[key]) {
					t.Fatalf("in pieces: got\n%s", pieces.lines())
				}
			}
		})
	}
}
