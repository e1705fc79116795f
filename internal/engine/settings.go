package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/wal"
)

// record logs a note and applies it. The caller holds committing.
func (b *Book) record(n note) error {
	for {
		if err := b.writable(); err != nil {
			return err
		}
		if err := b.allows(&n); err != nil {
			return err
		}
		b.sign(&n.Decree, b.state.Decrees)
		n.Age = b.age()
		text, err := json.Marshal(&n)
		if err != nil {
			return err
		}
		err = b.write([][]byte{append([]byte{noteRecord}, text...)})
		if err == nil {
			err = b.applyNote(&n)
			b.publish()
			b.setTimer()
			return err
		}
		if err := b.recoverFrom(err); err != nil {
			return err
		}
	}
}

// allows refuses a note that does not go with the book's retention.
func (b *Book) allows(n *note) (err error) {
	retain, h, hasMoves := *cmp.Or(n.Retain, &b.state.Retain), *cmp.Or(n.Horizon, &b.state.Keys.Horizon), false
	if retain != 0 && n.Retain != nil {
		hasMoves, err = b.hasMoves()
	}
	return cmp.Or(err, checkRetention(retain, h, n.Process != "" || len(b.rules.processes) > 0, hasMoves))
}

// sign gives a decree its id, and a rank above those that are known.
func (b *Book) sign(d *Decree, known []Decree) {
	if d.ID = b.minter.Next(b.opts.Now()); d.empty() {
		return
	}
	if d.Rank = 1; len(known) > 0 {
		d.Rank = known[len(known)-1].Rank + 1
	}
}

// write appends records to the log.
func (b *Book) write(records [][]byte) error {
	mark, err := b.log.Append(b.mark, records)
	if err != nil {
		return err
	}
	b.mark = mark
	for _, record := range records {
		b.backlog += len(record) + recordCost
	}
	return nil
}

// recoverFrom returns nil if a write only lost a race, and may be decided again.
func (b *Book) recoverFrom(err error) error {
	if b.shared != nil && errors.Is(err, wal.ErrBehind) {
		b.shared.log.Yield()
		return b.followOrFail()
	}
	if errors.Is(err, wal.ErrBehind) {
		if err = b.catchUp(); err == nil {
			return nil
		}
	}
	return b.fail(err)
}

// refresh catches up with the other writers of a shared log. The caller holds committing.
func (b *Book) refresh() error {
	if b.shared != nil {
		return b.syncShared(time.Now(), b.followOrFail)
	}
	if err := b.writable(); err != nil {
		return err
	}
	if err := b.write(nil); err != nil {
		return b.recoverFrom(err)
	}
	return nil
}

// Alter changes the settings that are given.
func (b *Book) Alter(settings api.Settings) error {
	if settings.Brand != "" && settings.Brand != b.brand.String() {
		return apierr.Errorf(api.ErrInvalid, "the brand of %q is %s and can never change, since it is part of every id", b.name, b.brand)
	}
	if settings.Zone != "" {
		if err := checkZone(settings.Zone); err != nil {
			return err
		}
		defer b.store.AwaitOthers()
	}
	if err := b.Sync(0); err != nil {
		return err
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	return b.record(note{Decree: Decree{Zone: settings.Zone}, Horizon: settings.Horizon, Retain: settings.Retain})
}

// SetProcess adds a version of the process, unless it is the latest already.
func (b *Book) SetProcess(definition string) (api.ProcessVersion, error) {
	if _, err := fold.Parse([]byte(definition)); err != nil {
		return api.ProcessVersion{}, apierr.Errorf(api.ErrInvalid, "%w", err)
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	err := b.refresh()
	if err == nil && string(b.definition()) != definition {
		err = b.record(note{Decree: Decree{Process: definition}})
	}
	if err != nil {
		return api.ProcessVersion{}, err
	}
	return b.rules.processes[len(b.rules.processes)-1], nil
}

// definition is the latest process, or nil.
func (b *Book) definition() []byte {
	if n := len(b.rules.processes); n > 0 {
		return []byte(b.rules.processes[n-1].Definition)
	}
	return nil
}

// Tick forgets the keys, and drops the blocks, whose time has come. A timer calls it, unless the store is Inline.
func (b *Book) Tick() (err error) {
	b.committing.Lock()
	if at, forgets := b.state.Keys.Next(); forgets && b.age() >= at {
		err = b.record(note{})
	}
	b.setTimer()
	b.committing.Unlock()
	if err != nil || !b.merging.TryLock() {
		return err
	}
	defer b.merging.Unlock()
	return b.expire()
}

func (b *Book) setTimer() {
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	at, due := b.state.Keys.Next()
	wait := at - b.age()
	if retain := b.state.Retain; retain > 0 {
		poll := min(max(retain/(2*spansRetained), 100*time.Millisecond), time.Minute)
		if !due || poll < wait {
			wait, due = poll, true
		}
	}
	if due && !b.opts.Inline && b.writable() == nil {
		// A failure stops the book, and the next write reports it.
		b.timer = time.AfterFunc(wait, func() { _ = b.Tick() })
	}
}

// Info describes the book.
func (b *Book) Info() (api.BookInfo, error) {
	s, err := b.Snapshot()
	if err != nil {
		return api.BookInfo{}, err
	}
	defer s.Release()
	info := api.BookInfo{
		Name: b.name, Brand: b.brand.String(), Events: s.Events(), Blocks: len(s.Blocks.Parts),
		Bytes: treeSize(b.opts.FS, b.dir), HasProcess: len(s.Processes) > 0,
	}
	if b.shared != nil {
		info.Bytes = bucketBytes(s)
	}
	for _, p := range s.Parts() {
		info.LastID = id.ID{Brand: b.brand, N: max(info.LastID.N, p.MaxID)}
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	keys := &b.state.Keys
	info.Zone, info.Horizon = b.rules.zone, keys.Horizon
	info.Retain, info.Node, info.Home = b.state.Retain, b.node, b.rules.home.Node
	if !b.isHome(&b.rules.home) {
		info.Elsewhere = b.rules.home.Place
	}
	info.KeysHeld, info.KeysForgotten = int64(keys.Held())+b.state.LastingKeys, int64(keys.Forgotten())
	info.KeyBytes = int64(b.keyring.bytes())
	return info, nil
}

// treeSize passes over what it cannot read, since files come and go under it.
func treeSize(fs vfs.FS, path string) (size int64) {
	names, err := fs.List(path)
	if err != nil {
		size, _ = fs.Size(path)
	}
	for _, name := range names {
		size += treeSize(fs, filepath.Join(path, name))
	}
	return size
}
