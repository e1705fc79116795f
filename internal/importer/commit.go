package importer

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/row"
)

const previewEvents = 10

var errPreviewFull = errors.New("the preview is full")

// A committer takes the decoded chunks in file order.
type committer struct {
	*job
	open    func() (Sink, error)
	sink    Sink
	keys    keyMaker
	notes   notes
	summary api.ImportSummary
}

type refusal struct {
	item    int
	verdict api.Verdict
	detail  string
}

func (m *committer) commit(ctx context.Context, c *chunk) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.notes.merge(&c.notes)
	m.keys.finish(c)
	if m.opts.DryRun || !m.storesAny(c) {
		return m.judgeAlone(c)
	}
	if err := m.openSink(); err != nil {
		return err
	}
	var refusals []refusal
	applied, replayed, err := m.sink.Commit(ctx, &c.batch, m.opts.Reject == nil, func(item int, verdict api.Verdict, detail string) {
		refusals = append(refusals, refusal{item, verdict, detail})
	})
	m.summary.Applied += int64(applied)
	m.summary.Replayed += int64(replayed)
	if err != nil {
		return err
	}
	for _, r := range refusals {
		if err := m.reject(c, r.item, explain(c, r)); err != nil {
			return err
		}
	}
	if m.opts.Progress != nil {
		m.opts.Progress(m.summary.Applied + m.summary.Replayed + m.summary.Rejected)
	}
	return nil
}

// storesAny reports whether a good row of the chunk would be reached.
func (m *committer) storesAny(c *chunk) bool {
	good := slices.IndexFunc(c.batch.Items, func(item row.Item) bool { return item.Malformed() == "" })
	return good == 0 || (good > 0 && m.opts.Reject != nil)
}

func (m *committer) openSink() (err error) {
	if m.sink == nil {
		m.sink, err = m.open()
	}
	return err
}

// judgeAlone takes a chunk that needs no book: bad rows, and the good ones of a dry run.
func (m *committer) judgeAlone(c *chunk) error {
	for i := range c.batch.Items {
		if cause := c.batch.Items[i].Malformed(); cause != "" {
			if err := m.reject(c, i, cause); err != nil {
				return err
			}
			continue
		}
		var f row.Fields
		c.batch.Row(i).Split(&f)
		if m.summary.Preview = append(m.summary.Preview, f.Event()); len(m.summary.Preview) == previewEvents {
			return errPreviewFull
		}
	}
	return nil
}

func (m *committer) reject(c *chunk, item int, cause string) error {
	at := c.spans[item]
	line := c.lineAt(at.start)
	if m.opts.Reject == nil {
		return faultf(line, "%s (--rejects FILE sets such rows aside and goes on)", cause)
	}
	m.summary.Rejected++
	text := strings.TrimRight(string(c.text(at)), "\r\n")
	return m.opts.Reject(api.Rejection{File: m.opts.Name, Line: line, Cause: cause, Row: text})
}

// explain words a book's refusal, with the flags that settle it.
func explain(c *chunk, r refusal) string {
	if r.verdict == api.Malformed {
		return r.detail
	}
	cause := string(r.verdict) + ": " + r.detail
	switch {
	case r.verdict != api.KeyReused:
		return cause
	case c.batch.Row(r.item).Flags()&row.Lasting == 0:
		return cause + "; a key must name one event: check --key, and the --tz, --time-format, --null and --omit of the earlier import"
	}
	return cause + "; a row with this subject, type and time was imported before: if it is the same event, " +
		"use the --tz, --time-format, --null and --omit of that import, and if it is another, give this file a --source NAME"
}

// finish ends an import that read its whole file.
func (m *committer) finish() error {
	s := &m.summary
	if s.Applied+s.Replayed+s.Rejected > 0 || len(s.Preview) > 0 {
		return nil
	}
	m.warnf("the file holds no events")
	if m.opts.DryRun {
		return nil
	}
	return m.openSink()
}

func (m *committer) summarize(succeeded bool) api.ImportSummary {
	s, n := m.summary, &m.notes
	s.Format = m.format.name()
	for f, column := range n.columns {
		if column != "" {
			if s.Columns == nil {
				s.Columns = map[string]string{}
			}
			s.Columns[fields[f].name] = column
		}
	}
	if s.Applied > 0 && s.Replayed > 0 {
		m.warnf("only part of the file was new: %d of its rows were in the book already and %d were added; "+
			"if those are other events that look the same, import them with --source NAME", s.Replayed, s.Applied)
	}
	if succeeded && n.withoutSubject > 0 {
		m.warnf("rows without a subject, each now a subject of its own: %d; --subject names the column", n.withoutSubject)
	}
	if succeeded && n.withoutTime > 0 {
		m.warnf("rows without a time, now dated when they were imported: %d; --at names the column", n.withoutTime)
	}
	if n.emptyTraces > 0 {
		m.warnf("traces without events, which add nothing: %d", n.emptyTraces)
	}
	for _, d := range n.doubts {
		m.warnf("%s", d.warning)
	}
	s.Warnings = m.warnings
	return s
}
