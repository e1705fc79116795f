package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/keys"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// What a book's directory holds, besides derived files.
const (
	manifestFile = "manifest"
	logDir       = "wal"
	blocksDir    = "blocks"
)

// A manifest is a book up to a place in its log.
type manifest struct {
	// Identity tells this book from any other, whatever their names.
	Identity uint64   `json:"identity"`
	Brand    id.Brand `json:"brand"`
	// Home is the incarnation of the store that accepts the book's moves.
	Home uint64 `json:"home"`
	checkpoint
	Blocks []part.Info `json:"blocks"`
}

// A checkpoint is where the log takes over from the blocks.
type checkpoint struct {
	Log wal.Mark `json:"log"`
	// Next is the position of the log's first event.
	Next  uint64 `json:"next"`
	State state  `json:"state"`
}

// state is what the log's records add up to, apart from the events themselves.
type state struct {
	LastID    int64                `json:"last_id"`
	Zone      string               `json:"tz"`
	Processes []api.ProcessVersion `json:"processes,omitempty"`
	Keys      keys.Schedule        `json:"keys"`
	// LastingKeys counts the keys that imports made, which are outside the schedule.
	LastingKeys int64 `json:"lasting_keys,omitempty"`
}

func (s *state) clone() state {
	c := *s
	c.Processes, c.Keys = slices.Clip(s.Processes), s.Keys.Clone()
	return c
}

// A note is a record that is not an event. With only an age, it is a tick of the key horizon.
type note struct {
	ID      int64            `json:"id"`
	Age     time.Duration    `json:"age"`
	Zone    string           `json:"tz,omitempty"`
	Horizon *horizon.Horizon `json:"retry_window,omitempty"`
	Process string           `json:"process,omitempty"`
}

// The first byte of a log record.
const (
	eventsRecord = 'E' // the rows of one call, each after a uvarint length
	noteRecord   = 'N' // a note as JSON
)

// apply adds a note that precedes the event at a position.
func (s *state) apply(n *note, brand id.Brand, next uint64) {
	s.LastID = max(s.LastID, n.ID)
	if n.Horizon != nil {
		s.Keys.SetHorizon(*n.Horizon, n.Age, next)
	} else {
		s.Keys.Tick(n.Age, next)
	}
	if n.Zone != "" {
		s.Zone = n.Zone
	}
	if n.Process != "" {
		s.Processes = append(s.Processes, api.ProcessVersion{ID: id.ID{Brand: brand, N: n.ID}, Definition: n.Process})
	}
}

func readManifest(fsys vfs.FS, dir string) (*manifest, error) {
	name := filepath.Join(dir, manifestFile)
	m, err := readEnvelope[manifest](fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.ErrDamaged, "%s is missing", name)
	}
	return m, err
}

func (m *manifest) write(fsys vfs.FS, dir string) error {
	return writeEnvelope(fsys, filepath.Join(dir, manifestFile), m)
}
