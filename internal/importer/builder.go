package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/daybook/daybook/internal/row"
)

// A builder adds the rows that a format finds to a chunk's batch. Each goroutine has its own.
type builder struct {
	*job
	c       *chunk
	scratch []byte
	key     [keyLength]byte
}

// notes are what the summary says about the rows.
type notes struct {
	columns [fieldCount]string
	// These count rows of other shapes than Daybook's.
	withoutSubject, withoutTime int64
	emptyTraces                 int64
	doubts                      []doubt
}

func (n *notes) merge(other *notes) {
	for i, name := range other.columns {
		n.columns[i] = cmp.Or(n.columns[i], name)
	}
	n.withoutSubject += other.withoutSubject
	n.withoutTime += other.withoutTime
	n.emptyTraces += other.emptyTraces
	for _, d := range other.doubts {
		if len(n.doubts) < maxDoubts && !slices.ContainsFunc(n.doubts, func(held doubt) bool { return held.column == d.column }) {
			n.doubts = append(n.doubts, d)
		}
	}
}

func (j *job) newDecoder() func(*chunk) {
	b := &builder{job: j}
	decode := j.format.decoder(b)
	return func(c *chunk) {
		if b.c = c; cap(c.batch.Rows) < len(c.data) && j.survey == nil {
			// Growing in append's steps would leave five times as much garbage.
			lines := bytes.Count(c.data, newline) + 1
			rows := min(lines, len(c.data)/32)
			c.batch.Rows, c.batch.Items, c.spans = make([]byte, 0, len(c.data)+64*rows), make([]row.Item, 0, rows+rows/8), make([]span, 0, rows+rows/8)
		}
		decode()
	}
}

// reject adds a bad row.
func (b *builder) reject(at span, cause string) {
	b.c.batch.AddMalformed(cause)
	b.c.spans = append(b.c.spans, at)
}

// add adds an event whose text is known to be UTF-8, and makes it a key if it has none.
func (b *builder) add(at span, f *row.Fields, extra *row.Extra, timeText []byte) {
	c := b.c
	c.spans = append(c.spans, at)
	if b.survey != nil {
		return
	}
	if len(c.spans)%256 == 0 {
		runtime.Gosched() // everything waits for the committer, which may be back from its sync
	}
	if len(f.Key) > 0 {
		c.batch.AddScanned(f, extra)
		return
	}
	u := unkeyed{item: len(c.batch.Items), timeless: f.Flags&row.NoAt != 0}
	if u.timeless {
		u.digest, b.scratch = contentDigest(b.scratch, f.Subject, c.text(at))
	} else {
		u.digest, b.scratch = identityDigest(b.scratch, b.opts.Source, f, timeText)
	}
	// This is the final key of the first row with its digest, which most rows are.
	writeKey(b.key[:], u.digest)
	f.Key = b.key[:]
	f.Flags |= row.Lasting
	if c.batch.AddScanned(f, extra); c.batch.Items[u.item].Malformed() == "" {
		c.unkeyed = append(c.unkeyed, u)
	}
}

// readTime sets f.At from the text of a column, or returns what is wrong.
func (b *builder) readTime(f *row.Fields, column string, text []byte, at span) (problem string) {
	if b.survey != nil {
		b.survey.times.see(&b.clock, text, func() int64 { return b.c.lineAt(at.start) })
		return ""
	}
	if f.At, problem = b.clock.read(text); problem != "" {
		return fmt.Sprintf("%.80q in %s %s", text, column, problem)
	}
	return ""
}

func (j *job) isNull(text []byte) bool {
	return len(j.opts.Null) > 0 && slices.ContainsFunc(j.opts.Null, func(null string) bool { return null == string(text) })
}

// withPriorID notes the id that a row came with, if it could be a book's.
func withPriorID(extra *row.Extra, text []byte) *row.Extra {
	if !isID(text) {
		return extra
	}
	if extra == nil {
		extra = new(row.Extra)
	}
	extra.PriorID = string(text)
	return extra
}
