package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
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
	Origin
	checkpoint
	Blocks []part.Info `json:"blocks"`
}

// An Origin is how a book was created, and is the same in all its replicas.
type Origin struct {
	// Identity tells this book from any other, whatever their names.
	Identity uint64   `json:"identity"`
	Brand    id.Brand `json:"brand"`
	// Decrees may replace these two.
	Zone string `json:"tz"`
	Home Home   `json:"home"`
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
	// LastID is the last that this store minted, and Seen covers the other nodes.
	LastID  int64         `json:"last_id"`
	Seen    Vector        `json:"seen,omitempty"`
	Decrees []Decree      `json:"decrees,omitempty"`
	Keys    keys.Schedule `json:"keys"`
	// LastingKeys counts the keys that imports made, which are outside the schedule.
	// It must never be too low, since at 0 an atlas leaves out every block past the horizon.
	LastingKeys int64 `json:"lasting_keys,omitempty"`
	// Retain is how long events are kept, or 0 for ever. Floor is the highest id that it has dropped.
	Retain time.Duration `json:"retain,omitempty"`
	Floor  int64         `json:"floor,omitempty"`
	// Gaps is the highest id that a replica may have dropped before passing its events on.
	Gaps int64 `json:"gaps,omitempty"`
	// Rewrites counts the times that stored events were changed or removed.
	Rewrites uint64 `json:"rewrites,omitempty"`
}

// clone shares Seen and Decrees, which are replaced and never changed.
func (s *state) clone() state {
	c := *s
	c.Keys = s.Keys.Clone()
	return c
}

// A note is a record that is not an event: a decree, a setting of this store
// alone or, with only an id and an age, a tick of the key horizon.
type note struct {
	Decree
	Age     time.Duration    `json:"age"`
	Horizon *horizon.Horizon `json:"retry_window,omitempty"`
	Retain  *time.Duration   `json:"retain,omitempty"`
}

// The first byte of a log record.
const (
	eventsRecord = 'E' // the rows of one call, each after a uvarint length
	noteRecord   = 'N' // a note as JSON
)

// apply adds a note that precedes the event at a position.
func (s *state) apply(n *note, next uint64) {
	s.LastID = max(s.LastID, n.ID)
	if n.Horizon != nil {
		s.Keys.SetHorizon(*n.Horizon, n.Age, next)
	} else {
		s.Keys.Tick(n.Age, next)
	}
	if n.Retain != nil {
		s.Retain = *n.Retain
	}
	if !n.empty() {
		s.Decrees = withDecrees(s.Decrees, []Decree{n.Decree})
	}
}

func readManifest(fsys vfs.FS, dir string) (*manifest, error) {
	name := filepath.Join(dir, manifestFile)
	m, err := readEnvelope[manifest](fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, apierr.Errorf(api.ErrDamaged, "%s is missing", name)
	}
	return m, err
}

func (m *manifest) write(fsys vfs.FS, dir string) error {
	return writeEnvelope(fsys, filepath.Join(dir, manifestFile), m)
}

// create writes a new book's log, and then its manifest.
func (m *manifest) create(fsys vfs.FS, dir string) error {
	log, err := wal.Open(fsys, filepath.Join(dir, logDir), m.Log, false)
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil {
		return err
	}
	return m.write(fsys, dir)
}
