package importer

import (
	"bytes"
	"io"
	"slices"

	"github.com/daybook/daybook/internal/row"
)

// maxRowBytes bounds the memory that a row without an end can take.
const maxRowBytes = 64 << 20

var newline = []byte("\n")

// A chunk is a run of whole rows, and what was made of them.
type chunk struct {
	data      []byte
	firstLine int64
	last      bool
	// rows are the places of the rows, if the splitter had to find them anyway.
	rows []span
	// openTrace is the start of the XES trace that an earlier chunk left
	// unfinished, and cutInTrace tells that this one does so.
	openTrace  []byte
	cutInTrace bool

	batch   row.Batch
	spans   []span // one for each item of the batch
	unkeyed []unkeyed
	notes   notes
	// err stops the import after the batch.
	err     error
	decoded chan struct{}

	// lineAt has counted countedLines line breaks before this offset.
	counted      int
	countedLines int64
}

// A span is a part of a chunk's data.
type span struct{ start, end int }

func (c *chunk) text(s span) []byte { return c.data[s.start:s.end] }

// lineAt returns the file's line number at an offset. Asked in rising order, it reads each byte once.
func (c *chunk) lineAt(offset int) int64 {
	if offset < c.counted {
		c.counted, c.countedLines = 0, 0
	}
	c.countedLines += int64(bytes.Count(c.data[c.counted:offset], newline))
	c.counted = offset
	return c.firstLine + c.countedLines
}

// A splitter returns how much of the chunk's data is whole rows, which may be
// none yet. The rest comes again at the start of the next chunk, unless this is
// the last. An error is about what follows those rows.
type splitter func(c *chunk) (length int, err error)

// A chunker cuts a stream into chunks.
type chunker struct {
	text  io.Reader
	split splitter
	size  int
	rest  []byte
	line  int64
	made  int
}

// After smallChunks, a file has proved large, and fewer syncs are worth more memory.
const smallChunks, largeChunkFactor = 256, 2

func newChunker(text io.Reader, split splitter, size int) *chunker {
	return &chunker{text: text, split: split, size: size, line: 1}
}

// next fills c, and reports whether another chunk follows.
func (k *chunker) next(c *chunk) bool {
	if k.made++; k.made == smallChunks {
		k.size *= largeChunkFactor
	}
	c.batch.Reset()
	*c = chunk{
		data: append(c.data[:0], k.rest...), firstLine: k.line,
		rows: c.rows[:0], batch: c.batch, spans: c.spans[:0], unkeyed: c.unkeyed[:0], decoded: c.decoded,
	}
	length := 0
	for length == 0 && !c.last && c.err == nil {
		if len(c.data) >= maxRowBytes {
			c.err = faultf(k.line, "the row that starts here has no end within 64 MiB, and an event's limit is 1 MiB: is a quote or bracket left open?")
			break
		}
		readErr := k.fill(c, max(k.size, 2*len(c.data)))
		mendLineEnds(c.data)
		if length, c.err = k.split(c); readErr != nil {
			c.err = readErr
		}
	}
	k.rest = append(k.rest[:0], c.data[length:]...)
	c.data = c.data[:length]
	k.line += int64(bytes.Count(c.data, newline))
	return !c.last && c.err == nil
}

func (k *chunker) fill(c *chunk, size int) error {
	for len(c.data) < size {
		if len(c.data) == cap(c.data) {
			// Growing in two steps spares a small file the whole buffer.
			step := size - len(c.data)
			if len(c.data) == 0 && k.line == 1 {
				step = min(step, 64<<10)
			}
			c.data = slices.Grow(c.data, step)
		}
		n, err := k.text.Read(c.data[len(c.data):min(size, cap(c.data))])
		c.data = c.data[:len(c.data)+n]
		if c.last = err == io.EOF; c.last {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// mendLineEnds turns each CR that no LF follows into an LF. It cannot judge the last byte.
func mendLineEnds(data []byte) {
	for {
		i := bytes.IndexByte(data, '\r')
		if i < 0 || i+1 == len(data) {
			return
		}
		if data[i+1] != '\n' {
			data[i] = '\n'
		}
		data = data[i+1:]
	}
}

// trim is bytes.TrimSpace for ASCII alone.
func trim(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func isDigit(c byte) bool { return c-'0' <= 9 }

func skipSpace(data []byte, i int) int {
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	return i
}
