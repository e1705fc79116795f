// Package row is the binary form of one stored event. The log, the head and the
// block builder all pass the same bytes along.
package row

import (
	"encoding/binary"

	"github.com/daybook/daybook/internal/doc"
)

// The limits on one event and one call.
const (
	MaxEventBytes = 1 << 20
	MaxNameBytes  = 1 << 10 // subject, type, actor, key, account and asset
	MaxCallEvents = 100_000
	MaxCallBytes  = 64 << 20
)

// Flags note what the writer gave, since a retry is compared with that.
type Flags uint8

// The flags.
const (
	NoSubject Flags = 1 << iota // the subject was left out, and is the id
	NoAt                        // at was left out, and is the id's instant
	HasData                     // data was given, even if empty
	Lasting                     // an import made the key, so the horizon never forgets it
	Imported                    // an import brought the event, so its stage changes are not announced
	Erased                      // its data and actor are gone
)

// A Row is an encoded event: id (8), at (8), flags (1), then subject, type,
// actor, key and moves, each after a uvarint length, then data to the end.
type Row []byte

const headerBytes = 17

// Fields is a row taken apart. Its slices borrow the row's bytes.
type Fields struct {
	ID      int64 // the id's integer
	At      int64 // Unix nanoseconds
	Flags   Flags
	Subject []byte
	Type    []byte
	Actor   []byte // empty if none
	Key     []byte // empty if none
	Moves   Moves
	Data    doc.Object
}

// Append appends the fields as a row.
func (f *Fields) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(f.ID))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(f.At))
	dst = append(dst, byte(f.Flags))
	dst = doc.AppendSized(dst, f.Subject)
	dst = doc.AppendSized(dst, f.Type)
	dst = doc.AppendSized(dst, f.Actor)
	dst = doc.AppendSized(dst, f.Key)
	dst = doc.AppendSized(dst, []byte(f.Moves))
	return append(dst, f.Data...)
}

// Size is at least the length of the fields as a row.
func (f *Fields) Size() int {
	const lengths = 4*2 + 3 // as uvarints, within the limits
	return headerBytes + lengths + len(f.Subject) + len(f.Type) + len(f.Actor) + len(f.Key) + len(f.Moves) + len(f.Data)
}

// Erase leaves what survives an erasure.
func (f *Fields) Erase() { f.Actor, f.Data, f.Flags = nil, nil, f.Flags&^HasData|Erased }

// Split takes the row apart into f.
func (r Row) Split(f *Fields) {
	f.ID, f.At, f.Flags = r.ID(), r.At(), r.Flags()
	rest := []byte(r[headerBytes:])
	f.Subject, rest = doc.Sized(rest)
	f.Type, rest = doc.Sized(rest)
	f.Actor, rest = doc.Sized(rest)
	f.Key, rest = doc.Sized(rest)
	f.Moves, f.Data = doc.Sized(rest)
}

// ID returns the id's integer.
func (r Row) ID() int64 { return int64(binary.LittleEndian.Uint64(r)) }

// At returns the claimed time in Unix nanoseconds.
func (r Row) At() int64 { return int64(binary.LittleEndian.Uint64(r[8:])) }

// Flags returns the row's flags.
func (r Row) Flags() Flags { return Flags(r[16]) }

// AddFlags sets flags in place.
func (r Row) AddFlags(flags Flags) { r[16] |= byte(flags) }

// Subject returns the row's own bytes for the subject.
func (r Row) Subject() []byte {
	subject, _ := doc.Sized(r[headerBytes:])
	return subject
}

// Data returns the row's own bytes for the data.
func (r Row) Data() doc.Object {
	rest := []byte(r[headerBytes:])
	for range 5 { // subject, type, actor, key and moves
		_, rest = doc.Sized(rest)
	}
	return rest
}

// SetID writes the id's integer in place.
func (r Row) SetID(n int64) { binary.LittleEndian.PutUint64(r, uint64(n)) }

// SetAt writes the claimed time in place.
func (r Row) SetAt(nanos int64) { binary.LittleEndian.PutUint64(r[8:], uint64(nanos)) }

// Moves is a run of encoded moves: from, to and asset, each after a uvarint
// length, then the amount as a uvarint.
type Moves []byte

// A Move is one of an event's moves. Its slices borrow the row's bytes.
type Move struct {
	From, To, Asset []byte
	Amount          int64
}

// Append adds a move.
func (m Moves) Append(move Move) Moves {
	m = doc.AppendSized(doc.AppendSized(doc.AppendSized(m, move.From), move.To), move.Asset)
	return binary.AppendUvarint(m, uint64(move.Amount))
}

// Next splits off the first move. There must be one.
func (m Moves) Next() (move Move, rest Moves) {
	move.From, m = doc.Sized(m)
	move.To, m = doc.Sized(m)
	move.Asset, m = doc.Sized(m)
	amount, w := binary.Uvarint(m)
	move.Amount = int64(amount)
	return move, m[w:]
}

// Under reports whether an account lies under a prefix, by whole segments. A
// slash at the prefix's end changes nothing, and every account is under "".
func Under[T string | []byte](account T, prefix string) bool {
	n := len(prefix)
	if n > 0 && prefix[n-1] == '/' {
		n--
	}
	if len(account) < n || string(account[:n]) != prefix[:n] {
		return false
	}
	return prefix == "" || len(account) == n || account[n] == '/'
}
