package wal

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/daybook/daybook/internal/vfs"
)

const (
	stateName    = "synced"
	stateMagic   = "DBWL"
	stateVersion = 1
	stateSize    = 40
)

// state is what segments cannot say of themselves: that they reach at least to
// a mark. Without it, a log that lost its end would look sound.
type state struct {
	salt   uint64
	synced Mark
}

func (s state) encode() []byte {
	b := binary.LittleEndian.AppendUint32([]byte(stateMagic), stateVersion)
	b = binary.LittleEndian.AppendUint64(b, s.salt)
	b = binary.LittleEndian.AppendUint64(b, s.synced.Seq)
	b = binary.LittleEndian.AppendUint64(b, s.synced.Hash)
	return binary.LittleEndian.AppendUint64(b, xxh3.Hash(b))
}

func readState(fsys vfs.FS, name string) (state, error) {
	b, err := fsys.ReadFile(name)
	if err != nil {
		return state{}, err
	}
	body := len(b) - 8
	if len(b) < stateSize || string(b[:4]) != stateMagic || binary.LittleEndian.Uint64(b[body:]) != xxh3.Hash(b[:body]) {
		return state{}, damaged(name, 0, "its checksum is wrong")
	}
	if version := binary.LittleEndian.Uint32(b[4:]); version != stateVersion {
		return state{}, fmt.Errorf("%s has format version %d, and this program reads %d: upgrade Daybook", name, version, stateVersion)
	}
	return state{
		salt:   binary.LittleEndian.Uint64(b[8:]),
		synced: Mark{binary.LittleEndian.Uint64(b[16:]), binary.LittleEndian.Uint64(b[24:])},
	}, nil
}

// Check implements [Checker].
func (l *local) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := readState(l.fs, l.path(stateName))
	return err
}

// recordEnd moves the synced mark to the end. The file is less than a sector,
// so a write in place is atomic, and much cheaper than a rename.
func (l *local) recordEnd() error {
	if l.state.synced == l.end {
		return nil
	}
	f, err := l.fs.Open(l.path(stateName))
	if err != nil {
		return err
	}
	next := state{l.state.salt, l.end}
	if _, err = f.WriteAt(next.encode(), 0); err == nil {
		err = f.Sync()
	}
	if err == nil {
		l.state.synced = l.end
	}
	return errors.Join(err, f.Close())
}
