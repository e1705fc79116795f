package replica_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/carrier"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/storetest"
)

const bookName = "orders"

func text[T any](value T) string { return string(must.Get(json.Marshal(value))) }

var errCut = errors.New("the line is cut")

// A line carries so many messages and answers to a store, as a server would.
type line struct {
	*local.Store
	carrier.Carrier
	left int
}

func newLine(store *local.Store, messages int) *line {
	l := &line{Store: store, left: messages}
	l.Carrier = carrier.New(l.send)
	return l
}

func (l *line) send(ctx context.Context, step string, message []byte) (io.ReadCloser, error) {
	if l.left--; l.left < 0 {
		return nil, errCut
	}
	var answer bytes.Buffer
	err := replica.Answer(ctx, l.Store, step, message, &answer)
	if l.left--; l.left < 0 && err == nil {
		err = errCut
	}
	return io.NopCloser(&answer), err
}

// A site is a store on the real disk, with one book.
type site struct {
	t     *testing.T
	dir   string
	store *local.Store
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "store")}
	storetest.Book(t, s.open().store, bookName, api.Settings{})
	return s
}

func (s *site) open() *site {
	s.store = storetest.Open(s.t, s.dir, engine.Options{})
	return s
}

func (s *site) book() *local.Book  { return must.Get(s.store.Open(bookName)) }
func (s *site) peer() replica.Peer { return must.Get(replica.Of(s.store)) }

func (s *site) clone() *site {
	c := &site{t: s.t, dir: filepath.Join(s.t.TempDir(), "clone")}
	must.Do(must.Get(replica.Clone(s.t.Context(), s.peer(), c.dir, engine.Options{})).Close())
	return c.open()
}

func (s *site) copy() *site {
	c := &site{t: s.t, dir: filepath.Join(s.t.TempDir(), "copy")}
	must.Do(s.store.Close())
	must.Do(os.CopyFS(c.dir, os.DirFS(s.dir)))
	s.open()
	return c.open()
}

func (s *site) add(events string) []api.Result {
	return must.Get(s.book().AppendJSON(s.t.Context(), []byte(strings.ReplaceAll(events, "} {", "}\n{")), api.AppendOptions{}))
}

func (s *site) events() []api.Event {
	return storetest.Collect(s.t, s.book().Events(s.t.Context(), api.Query{}))
}

func (s *site) sync(other *site, options api.SyncOptions) api.Synced {
	s.t.Helper()
	reports, err := replica.Sync(s.t.Context(), s.peer(), other.peer(), options)
	if err != nil {
		s.t.Fatal(err)
	}
	return reports[len(reports)-1]
}

// stops checks that a sync is refused, from either side, and changes nothing.
func (s *site) stops(other *site, options api.SyncOptions, why string) {
	s.t.Helper()
	ctx := s.t.Context()
	state := func() string {
		return text(must.Get(s.peer().Survey(ctx, struct{}{}))) + text(must.Get(other.peer().Survey(ctx, struct{}{})))
	}
	before := state()
	for _, pair := range [][2]*site{{s, other}, {other, s}} {
		if _, err := replica.Sync(ctx, pair[0].peer(), pair[1].peer(), options); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), why) {
			s.t.Fatalf("the sync gave %v, want a stop with %q", err, why)
		}
	}
	if after := state(); after != before {
		s.t.Fatalf("a sync that stopped changed\n%s into\n%s", before, after)
	}
}

// carryOver is the export and import that a stop advises.
func (s *site) carryOver(from *site) api.ImportSummary {
	var file strings.Builder
	for _, e := range from.events() {
		file.WriteString(text(e) + "\n")
	}
	return must.Get(s.store.Import(s.t.Context(), bookName, strings.NewReader(file.String()), api.ImportOptions{Reject: func(api.Rejection) error { return nil }}))
}
