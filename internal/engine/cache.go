package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/snapshot"
)

// folder names a block's files in the bucket, by its content and by the one edition
// that may add it. So a file that an edition of that number or later does not name
// will never be named again, and can be deleted however long its writer has been paused.
func folder(info *part.Info) string { return fmt.Sprintf("%d-%s", info.Edition, info.Name) }

func (m *member) upload(ctx context.Context, log string, p *part.Part, edition uint64) (part.Info, error) {
	info := p.Info
	info.Edition = edition
	for _, file := range info.Files() {
		data, err := p.ReadFile(file)
		if err == nil {
			err = m.Put(ctx, log+"/"+folder(&info)+"/"+file, data)
		}
		if err != nil {
			return info, err
		}
		info.Bytes = len(data) // the block is the last
	}
	return info, nil
}

func (b *Book) upload(p *part.Part, edition uint64) (part.Info, error) {
	h := b.shared
	if !h.marked.Load() {
		if err := h.checkBucket(); err != nil {
			return part.Info{}, err
		}
	}
	return h.upload(h.ctx, h.name, p, edition)
}

// fetch is the book's part.Fetch.
func (b *Book) fetch(info *part.Info, file string, offset, n int) (data []byte, err error) {
	h := b.shared
	if name := h.name + "/" + folder(info) + "/" + file; n == 0 {
		data, err = h.Get(h.ctx, name, info.Bytes)
	} else {
		data, err = h.GetRange(h.ctx, name, offset, n)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	// The caller may hold any lock, so the log is asked and not followed.
	if failure := h.log.Sync(time.Now()); failure != nil || h.log.Beyond(h.shown.Load()) || !b.shows(info) {
		return nil, apierr.Errorf(api.ErrUnavailable, "a block of %q was replaced while it was being read: try again", b.name)
	}
	return nil, apierr.Errorf(api.ErrDamaged, "%s", err.Error())
}

func (b *Book) shows(info *part.Info) bool {
	s, err := b.current()
	if err != nil {
		return false
	}
	defer s.Release()
	return slices.ContainsFunc(s.Blocks.Parts, func(p *part.Part) bool { return p.Info == *info })
}

// bucketBytes is the size of a book's blocks, and of the events that are still in its stream.
func bucketBytes(s *snapshot.Snapshot) (size int64) {
	for _, p := range s.Parts() {
		size += int64(cmp.Or(p.Bytes, p.RowBytes))
	}
	return size
}

// sweepBucket deletes the files that an edition has left behind for good, but for the spared.
func (b *Book) sweepBucket(number uint64, m *manifest, spared ...replacement) error {
	named := make(map[string]bool, len(m.Blocks))
	for i := range m.Blocks {
		named[folder(&m.Blocks[i])] = true
	}
	for _, r := range spared {
		named[r.Folder] = true
	}
	h := b.shared
	return h.Remove(h.ctx, h.name+"/", func(name string) bool {
		dir, _, _ := strings.Cut(name, "/")
		digits, _, _ := strings.Cut(dir, "-")
		edition, err := strconv.ParseUint(digits, 10, 64)
		return err == nil && edition <= number && !named[dir]
	})
}

// withdraw removes the blocks of a change that failed, which may hold what has since been erased.
func (b *Book) withdraw(c *change, lock sync.Locker) {
	h := b.shared
	lock.Lock()
	number, m, spared := h.edition, b.manifest, h.inGrace(h.replaced)
	unused := false
	for _, p := range c.add {
		if m.names(p.Name) {
			p.Admit()
		} else {
			p.Evict()
			unused = true
			// Another server may have added the same block, and an erasure replaced it before this copy arrived.
			spared = slices.DeleteFunc(spared, func(r replacement) bool { return strings.HasSuffix(r.Folder, "-"+p.Name) })
		}
	}
	lock.Unlock()
	if unused && b.hasErasures() && h.ctx.Err() == nil {
		h.report("cannot remove unused blocks from the bucket", b.sweepBucket(number, m, spared...))
	}
}

func (b *Book) hasErasures() bool {
	b.installing.Lock()
	defer b.installing.Unlock()
	return slices.ContainsFunc(b.manifest.State.Decrees, func(d Decree) bool { return d.Erase != "" })
}

// tidyAfter does what an edition allows. Every server does, since the one that wrote it may be gone.
func (b *Book) tidyAfter(e *edition, added []*part.Part, opening bool) {
	h := b.shared
	failed := func(what string, err error) {
		if h.ctx.Err() == nil {
			h.report(what, err)
		}
	}
	for _, p := range added {
		p.Admit()
	}
	failed("cannot trim a stream", b.log.Trim(e.Manifest.Log))
	for _, p := range added {
		if !b.shows(&p.Info) {
			continue
		}
		// With these, the book needs the bucket only for what it reads. A failure leaves them to be fetched then.
		if _ = p.Warm(); !b.shows(&p.Info) {
			p.Evict()
		}
	}
	if opening && e.Number > firstEdition {
		// No server need have stayed up for the whole of the grace.
		failed("cannot remove replaced blocks from the bucket", b.sweepBucket(e.Number, &e.Manifest, h.inGrace(e.Replaced)...))
	}
	// One sweep waits at a time, and is followed by another while editions have come since.
	for h.sweeping.CompareAndSwap(false, true) {
		number, m := b.latest()
		if pause(h.ctx, h.Grace) {
			failed("cannot remove replaced blocks from the bucket", b.sweepBucket(number, m))
		}
		h.sweeping.Store(false)
		if latest, _ := b.latest(); latest == number || h.ctx.Err() != nil {
			return
		}
	}
}

func (b *Book) latest() (edition uint64, m *manifest) {
	b.installing.Lock()
	defer b.installing.Unlock()
	return b.shared.edition, b.manifest
}

// scrubShared is scrub for a cluster. The other servers scrub their caches as they read the edition.
func (b *Book) scrubShared() error {
	number, m := b.latest()
	err := errors.Join(b.log.Trim(m.Log), b.sweepBucket(number, m))
	// The cache is last, since until now a reader could fetch a replaced block again.
	b.committing.Lock()
	defer b.committing.Unlock()
	return errors.Join(err, b.scrubCache())
}

// scrubCache removes the replaced blocks and the book's derived files. The caller holds committing.
func (b *Book) scrubCache() error {
	names, err := b.opts.FS.List(b.dir)
	for _, name := range names {
		if name != blocksDir {
			err = errors.Join(err, b.opts.FS.RemoveAll(filepath.Join(b.dir, name)))
		}
	}
	return errors.Join(err, b.shelf.Sweep(b.manifest.Blocks))
}

// renewParts lets go of the files that the books have mapped. Those that are read first get their room.
func (m *member) renewParts() {
	for _, b := range m.openBooks() {
		b.committing.Lock()
		b.installing.Lock()
		if b.writable() == nil {
			b.replaceParts(func(*snapshot.Snapshot) {}, func(old []*part.Part) (parts []*part.Part) {
				for _, p := range old {
					parts = append(parts, p.Renew())
				}
				return parts
			})
		}
		b.installing.Unlock()
		b.committing.Unlock()
	}
}

func (m *member) tendCache() {
	for pause(m.ctx, m.Renewal) {
		if m.cache.Strained() {
			m.renewParts()
		}
	}
}
