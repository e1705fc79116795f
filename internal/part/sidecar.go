package part

import (
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/bloom"
	"github.com/daybook/daybook/internal/digest"
	"github.com/daybook/daybook/internal/index"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/vfs"
	"github.com/daybook/daybook/internal/zone"
)

// A sidecar is a file derived from a block. Whatever is wrong with one, it is
// built again, so it never changes an answer.
type sidecar int

const (
	subjectsFile sidecar = iota
	keysFile
	bloomFile
	balancesFile
	syncFile // made when a replica first asks
	sidecarCount
)

const zoneFile = "zone.idx"

var sidecarFormats = [sidecarCount]struct {
	name  string
	build func(*block.Block) []byte
	// version is mixed into the file's sum, so that a file of another kind or version fails to open.
	version uint64
}{
	subjectsFile: {"subjects.idx", index.BuildSubjects, 0x101},
	keysFile:     {"keys.idx", index.BuildKeys, 0x202},
	bloomFile:    {"bloom.idx", bloom.Build, 0x301},
	balancesFile: {"balances.idx", ledger.BuildNet, 0x401},
	syncFile:     {"sync.idx", digest.Build, 0x501},
}

func (s sidecar) build(b *block.Block) []byte { return s.seal(sidecarFormats[s].build(b), b) }

func (s sidecar) seal(content []byte, b *block.Block) []byte {
	return pages.Seal(content, b.File().Sum()^sidecarFormats[s].version)
}

// A derived file is a sidecar's name and bytes.
type derived struct {
	name string
	data []byte
}

// derive builds each sidecar that a block needs, on up to so many cores.
// Keys has the hashes of its keys, unless they must be read from it.
func derive(info *Info, b *block.Block, keys []uint64, cores int) ([]derived, error) {
	const zonePlace = syncFile // which is not built here
	var files [zonePlace + 1]derived
	var builders errgroup.Group
	builders.SetLimit(cores)
	start := func(i sidecar, name string, build func(*block.Block) []byte) {
		builders.Go(func() error { return pages.Guard(func() { files[i] = derived{name, build(b)} }) })
	}
	for s := range syncFile {
		if s == keysFile && len(keys) > 0 {
			start(s, sidecarFormats[s].name, func(b *block.Block) []byte { return s.seal(index.EncodeKeys(keys), b) })
		} else if info.needs(s) {
			start(s, sidecarFormats[s].name, s.build)
		}
	}
	start(zonePlace, zoneFile, zone.Build)
	err := builders.Wait()
	info.NoZone = files[zonePlace].data == nil
	return slices.DeleteFunc(files[:], func(f derived) bool { return f.data == nil }), err
}

// consult runs read on a sidecar, and again on a new one if that meets damage.
func (p *Part) consult(s sidecar, read func(*pages.File)) error {
	file := p.sidecars[s].Load()
	for attempt := 0; ; attempt++ {
		var err error
		if file != nil {
			if err = pages.Guard(func() { read(file) }); err == nil || attempt == 2 || errors.Is(err, api.ErrUnavailable) {
				return err
			}
		}
		if file, err = p.replace(s, file); err != nil {
			return err
		}
	}
}

// replace loads a sidecar for the first time, or rebuilds the one that failed.
func (p *Part) replace(s sidecar, failed *pages.File) (*pages.File, error) {
	p.loading.Lock()
	defer p.loading.Unlock()
	if file := p.sidecars[s].Load(); file != failed {
		return file, nil
	}
	var file *pages.File
	err := error(api.ErrNotFound)
	if failed == nil && p.Sealed() {
		file, err = p.openSidecar(s)
	}
	if errors.Is(err, api.ErrUnavailable) {
		return nil, err // the block is no nearer
	}
	if err != nil {
		var data []byte
		if data, err = p.rebuild(sidecarFormats[s].name, s.build); err != nil {
			return nil, err
		}
		file, err = pages.Open(sidecarFormats[s].name, data)
	}
	p.sidecars[s].Store(file)
	return file, err
}

func expecting(sum uint64) opener {
	return func(name string, data []byte) (*pages.File, error) { return pages.ExpectMapping(name, data, sum) }
}

func (p *Part) openSidecar(s sidecar) (*pages.File, error) {
	sum := p.Sum ^ sidecarFormats[s].version
	file, err := p.openFile(sidecarFormats[s].name, expecting(sum))
	if err == nil && file.Sum() != sum {
		return nil, api.ErrDamaged
	}
	return file, err
}

func (p *Part) rebuild(name string, build func(*block.Block) []byte) (data []byte, err error) {
	err = p.Read(func(b *block.Block) { data = build(b) })
	if err == nil && p.Sealed() {
		// On a full or read-only disk, the copy in memory serves.
		_ = vfs.ReplaceDerived(p.shelf.fs, p.path(name), data)
		p.Admit()
	}
	return data, err
}

// Zone returns the part's zone map, or nil, which rules nothing out.
func (p *Part) Zone() *zone.Map {
	if m := p.zone.Load(); m != nil || !p.Sealed() || p.NoZone {
		return m
	}
	p.loading.Lock()
	defer p.loading.Unlock()
	data, _ := p.readWhole(zoneFile) // no data is refused below
	m, err := zone.Open(data, p.Sum)
	if err != nil {
		if data, err = p.rebuild(zoneFile, zone.Build); err != nil {
			return nil // the scan will meet the same damage, and report it
		}
		m, _ = zone.Open(data, p.Sum)
	}
	p.zone.Store(m)
	return m
}

// MayHold reports false only if the part's Bloom filter rules out a hash.
func (p *Part) MayHold(hash uint64) bool {
	maybe := true
	if p.Sealed() {
		// After an error, the scan will meet the same damage, and report it.
		_ = p.consult(bloomFile, func(file *pages.File) { maybe = bloom.MayHold(file, hash) })
	}
	return maybe
}

// AddNet counts the part's moves of the accounts under a prefix.
func (p *Part) AddNet(sheet *ledger.Sheet, prefix string) error {
	if !p.HasMoves {
		return nil
	}
	// Bytes checks all of the file before any of it is counted.
	return p.consult(balancesFile, func(file *pages.File) { sheet.AddNet(file.Bytes(0, file.Size()), prefix) })
}

// Nodes sums up the part's events by the node that minted them.
func (p *Part) Nodes() (nodes []digest.Node, err error) {
	err = p.consult(syncFile, func(file *pages.File) { nodes = digest.Parse(file.Bytes(0, file.Size())) })
	return nodes, err
}
