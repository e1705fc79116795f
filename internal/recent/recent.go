// Package recent keeps the sealed events of subjects that are read again and again,
// side by side in memory. In blocks each event lies in a dozen columns.
//
// A set of blocks never changes, so nothing here goes stale: a seal, merge or erasure
// makes another set, and what was kept for the old one is never asked for again.
package recent

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/VictoriaMetrics/fastcache"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// budget is shared by all the books of a process. The oldest entries go first.
const budget = 128 << 20

var cache = sync.OnceValue(func() *fastcache.Cache { return fastcache.New(budget) })

// An Entry is one subject's place in the cache. The zero value is ready, and is worth reusing.
type Entry struct {
	key, blob []byte
}

// A Span is a subject's sealed events from one id's integer to another, in that order. The zero Span is all of them.
type Span struct{ First, Last int64 }

// Aim points the entry at some of a subject's events, and reports whether those were asked
// for before. If not, there is nothing to Get, and no reason to Put: subjects
// that are read once should cost no memory and push out nothing.
func (e *Entry) Aim(s *snapshot.Snapshot, subject string, span Span) bool {
	e.key = binary.LittleEndian.AppendUint64(e.key[:0], s.Blocks.Serial)
	e.key = binary.LittleEndian.AppendUint64(e.key, uint64(span.First))
	e.key = append(binary.LittleEndian.AppendUint64(e.key, uint64(span.Last)), subject...)
	return s.Blocks.AskedBefore(row.Hash(e.key))
}

// Put keeps the events, unless they are too large.
func (e *Entry) Put(events []api.Event) {
	blob := e.blob[:0]
	for i := range events {
		event := &events[i]
		blob = binary.LittleEndian.AppendUint64(blob, uint64(event.ID.N))
		blob = binary.LittleEndian.AppendUint64(blob, uint64(event.At.UnixNano()))
		var moves row.Moves
		for _, m := range event.Moves {
			moves = moves.Append(row.Move{From: []byte(m.From), To: []byte(m.To), Asset: []byte(m.Asset), Amount: m.Amount})
		}
		for _, field := range [...][]byte{[]byte(event.Type), []byte(event.Actor), []byte(event.Key), event.Data, moves} {
			blob = doc.AppendSized(blob, field)
		}
		if len(blob) > maxBlob {
			return
		}
	}
	e.blob = blob
	cache().Set(e.key, blob)
}

// maxBlob leaves room for the key in the 64 KiB that fastcache stores in one piece.
const maxBlob = 60 << 10

// Get appends the events, which the caller may keep.
func (e *Entry) Get(dst []api.Event, brand id.Brand, subject string) (_ []api.Event, found bool) {
	blob, found := cache().HasGet(nil, e.key)
	for len(blob) > 0 {
		dst = append(dst, api.Event{
			ID:      id.ID{Brand: brand, N: int64(binary.LittleEndian.Uint64(blob))},
			At:      time.Unix(0, int64(binary.LittleEndian.Uint64(blob[8:]))).UTC(),
			Subject: subject,
		})
		event := &dst[len(dst)-1]
		var field []byte
		blob = blob[16:]
		for _, text := range [...]*string{&event.Type, &event.Actor, &event.Key} {
			field, blob = doc.Sized(blob)
			*text = value.Borrow(field).Text()
		}
		if field, blob = doc.Sized(blob); len(field) > 0 {
			event.Data = field[:len(field):len(field)]
		}
		field, blob = doc.Sized(blob)
		event.Moves = snapshot.Moves(field)
	}
	return dst, found
}
