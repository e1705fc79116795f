package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\uFEFF"
	// headBytes is how much of a file its format is told from.
	headBytes = 128 << 10
	// maxKeptBytes is how much of a stream is kept in memory for the second pass.
	maxKeptBytes = 2 << 20
)

// An input is a file that can be read again from its start: by seeking if it
// can, and otherwise from a copy of what has been read.
type input struct {
	file   io.Reader
	seeker io.Seeker
	start  int64
	kept   []byte
	spool  *os.File // what came after kept
	ended  bool
	// charset is the encoding that the file declares, if it is not UTF-8.
	charset encoding.Encoding
}

func newInput(file io.Reader) *input {
	in := &input{file: file}
	if seeker, ok := file.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			in.seeker, in.start = seeker, start
		}
	}
	return in
}

func (in *input) close() {
	if in.spool != nil {
		_ = in.spool.Close() // nothing in it is needed any more
		_ = os.Remove(in.spool.Name())
	}
}

// Read reads on, and keeps a copy.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.file.Read(p)
	in.ended = err == io.EOF
	if keepErr := in.keep(p[:n]); keepErr != nil {
		return 0, fmt.Errorf("keep a copy of the input, which must be read twice: %w", keepErr)
	}
	return n, err
}

func (in *input) keep(p []byte) (err error) {
	if len(in.kept) < maxKeptBytes {
		in.kept = append(in.kept, p...)
		return nil
	}
	if in.spool == nil {
		if in.spool, err = os.CreateTemp("", "daybook-import-"); err != nil {
			return err
		}
		// Where the system allows this, not even a crash leaves the copy behind.
		_ = os.Remove(in.spool.Name())
	}
	_, err = in.spool.Write(p)
	return err
}

func (in *input) fromStart(lastPass bool) (io.Reader, error) {
	if in.seeker != nil {
		_, err := in.seeker.Seek(in.start, io.SeekStart)
		return in.file, err
	}
	parts := []io.Reader{bytes.NewReader(in.kept)}
	if in.spool != nil {
		if _, err := in.spool.Seek(0, io.SeekStart); err != nil {
			return nil, err
		}
		parts = append(parts, in.spool)
	}
	switch {
	case in.ended: // a terminal would wait for more
	case lastPass:
		parts = append(parts, in.file)
	default:
		parts = append(parts, in)
	}
	return io.MultiReader(parts...), nil
}

// text starts a pass over the file, unpacked and as UTF-8.
func (in *input) text(lastPass bool) (io.Reader, error) {
	raw, err := in.fromStart(lastPass)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(raw, 32<<10)
	start, err := peek(text)
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		unpacked, gzipErr := gzip.NewReader(text)
		if gzipErr != nil {
			return nil, gzipFault(gzipErr)
		}
		text = bufio.NewReader(gunzipped{unpacked})
		start, err = peek(text)
	}
	switch {
	case err != nil:
		return nil, err
	case string(start) == byteOrderMark:
		_, err = text.Discard(len(byteOrderMark))
	case len(start) > 0 && start[0] >= 0xFE:
		return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
	case in.charset != nil:
		return in.charset.NewDecoder().Reader(text), nil
	}
	return text, err
}

func peek(r *bufio.Reader) ([]byte, error) {
	start, err := r.Peek(len(byteOrderMark))
	if err == io.EOF {
		err = nil
	}
	return start, err
}

// gunzipped reports damage as a fault of the file.
type gunzipped struct{ *gzip.Reader }

func (g gunzipped) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	return n, gzipFault(err)
}

func gzipFault(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) {
		return faultf(0, "the gzip data is damaged or cut short (%v): get the file again", err)
	}
	return err
}

// Files that are often mistaken for importable ones, by their first bytes.
var otherFiles = [...]struct{ magic, advice string }{
	{"PK\x03\x04", "a ZIP archive or a spreadsheet: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "a spreadsheet: save it as CSV"},
	{"PAR1\x15", "Parquet: convert it to JSON Lines or CSV"},
	{"\x28\xb5\x2f\xfd", "packed with zstd: unpack it first"},
	{"\xfd7zXZ", "packed with xz: unpack it first"},
	{"BZh91AY", "packed with bzip2: unpack it first"},
}

// detect tells a file's format from its start.
func (j *job) detect(in *input) (format, error) {
	text, err := in.text(false)
	if err != nil {
		return nil, err
	}
	// What cannot be read is reported by the pass that meets it, after the rows before it.
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	if _, damaged := errors.AsType[*fault](err); err != nil && (!damaged || !bytes.Contains(head, newline)) {
		return nil, err
	}
	for _, other := range otherFiles {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return nil, faultf(0, "this file is %s", other.advice)
		}
	}
	mendLineEnds(head)
	start := bytes.TrimSpace(head)
	switch {
	case bytes.IndexByte(head[:min(len(head), 8)], 0) >= 0:
		return nil, faultf(0, "this is not UTF-8 text: import reads JSON Lines, JSON arrays, CSV, TSV and XES, plain or gzipped")
	case bytes.HasPrefix(start, []byte("<")):
		in.charset, err = xesCharset(start)
		return xesFormat{}, err
	}
	if json := detectJSON(start); json != nil {
		return json, nil
	}
	return j.detectTable(head)
}
