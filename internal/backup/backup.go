// Package backup keeps images of a store in an archive, and restores them.
//
// An archive holds blocks, named by their content and shared between backups, and
// one catalog for each backup. A catalog is written last, and nothing is ever removed.
package backup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/replica"
)

const (
	blockPrefix = "block-"
	// A catalog's name has its number, its time in Unix milliseconds and the store's incarnation.
	catalogName = "catalog-%06d-%d-%016x"
)

// Each backup reads back a share of the blocks that it reuses: all of them up to
// checkBytes, and never less than one in maxShares, in turn.
const (
	checkBytes = 64 << 20
	maxShares  = 8
)

type catalog struct {
	api.BackupInfo
	incarnation uint64
}

func (c catalog) name() string {
	return fmt.Sprintf(catalogName, c.Number, c.At.UnixMilli(), c.incarnation)
}

// contents is what an archive holds.
type contents struct {
	sizes    map[string]int64
	catalogs []catalog // the oldest first
	// stranger names a file that is no part of a backup.
	stranger string
}

func list(ctx context.Context, archive api.Archive) (c contents, err error) {
	if c.sizes, err = archive.List(ctx); err != nil {
		return c, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.sizes)) {
		var found catalog
		var milli int64
		_, err := fmt.Sscanf(name, "catalog-%d-%d-%x", &found.Number, &milli, &found.incarnation)
		found.At = time.UnixMilli(milli).UTC()
		switch {
		case err == nil && found.name() == name:
			c.catalogs = append(c.catalogs, found)
		case name != "" && !strings.HasPrefix(name, blockPrefix) && !strings.HasPrefix(name, ".") && name != "lost+found":
			c.stranger = name
		}
	}
	slices.SortStableFunc(c.catalogs, func(a, b catalog) int { return cmp.Compare(a.Number, b.Number) })
	return c, nil
}

// List describes an archive's backups, the oldest first.
func List(ctx context.Context, archive api.Archive) (backups []api.BackupInfo, err error) {
	c, err := list(ctx, archive)
	for _, found := range c.catalogs {
		backups = append(backups, found.BackupInfo)
	}
	return backups, err
}

// Options adjust Take.
type Options struct {
	api.BackupOptions
	// Captured, if set, is called once a local store's files are no longer needed.
	Captured func()
}

type taking struct {
	Options
	contents
	archive api.Archive
	summary api.BackupSummary
}

// Take adds a backup of a store to an archive.
func Take(ctx context.Context, source replica.Peer, archive api.Archive, options Options) (api.BackupSummary, error) {
	t := taking{Options: options, archive: archive}
	stream, err := source.Image(ctx, true, func(image *engine.Image) ([]string, error) { return t.plan(ctx, image) })
	if err != nil {
		return api.BackupSummary{}, err
	}
	defer stream.Close()
	summary := &t.summary
	summary.Books, summary.Events, summary.Blocks = stream.Books, stream.Events, len(stream.Blocks)
	for len(stream.Coming) > 0 {
		name, data, err := stream.Next()
		if err == nil {
			err = cmp.Or(ctx.Err(), checkName(name))
		}
		if err == nil {
			err = archive.Put(ctx, blockPrefix+name, data)
		}
		if err != nil {
			return api.BackupSummary{}, err
		}
		summary.Sent, summary.Bytes = summary.Sent+1, summary.Bytes+int64(len(data))
	}
	if err := archive.Put(ctx, catalog{summary.BackupInfo, stream.Incarnation}.name(), stream.Catalog); err != nil {
		return api.BackupSummary{}, err
	}
	return t.summary, nil
}

// checkName keeps a server from choosing paths.
func checkName(name string) error {
	if strings.Trim(name, "0123456789abcdef-") != "" {
		return apierr.Errorf(api.ErrInvalid, "%.80q is not a block's name", name)
	}
	return nil
}

// plan numbers the backup, and returns the image's blocks of which the archive has a sound copy.
func (t *taking) plan(ctx context.Context, image *engine.Image) (held []string, err error) {
	t.summary.BackupInfo = api.BackupInfo{Number: 1, At: time.Now().UTC().Truncate(time.Millisecond)}
	if t.Captured != nil {
		t.Captured()
	}
	if t.contents, err = list(ctx, t.archive); err != nil {
		return nil, err
	}
	if len(t.catalogs) == 0 && t.stranger != "" {
		return nil, apierr.Errorf(api.ErrExists, "the destination holds %.80q, which is no part of a backup: name a new or empty one", t.stranger)
	}
	for _, earlier := range t.catalogs {
		if earlier.incarnation != image.Incarnation {
			return nil, apierr.Errorf(api.ErrExists, "the destination holds another store's backups: name a new one (a restored or cloned store counts as another)")
		}
		t.summary.Number = earlier.Number + 1
	}
	var reused int64
	for _, b := range image.Blocks {
		reused += t.sizes[blockPrefix+b.Name]
	}
	shares := uint64(min(1+reused/checkBytes, maxShares))
	for _, b := range image.Blocks {
		size, there := t.sizes[blockPrefix+b.Name]
		sound := there && size == b.Size
		if sound && (t.Check || b.Sum%shares == uint64(t.summary.Number)%shares) {
			data, err := t.archive.Get(ctx, blockPrefix+b.Name)
			sound = err == nil && b.Matches(data) // one that cannot be read is sent again too
		}
		if sound {
			held = append(held, b.Name)
		} else if there {
			t.summary.Repaired++
		}
	}
	return held, ctx.Err()
}

// Restore fills an empty directory from the backup with a number or, for 0, the latest.
func Restore(ctx context.Context, archive api.Archive, number int, dir string, options engine.Options) (api.BackupInfo, error) {
	if err := engine.CheckEmpty(dir, options); err != nil {
		return api.BackupInfo{}, err
	}
	return Feed(ctx, archive, number, func(catalog []byte, fetch func(name string) ([]byte, error)) error {
		return engine.Restore(ctx, dir, options, catalog, 0, fetch)
	})
}

// Feed gives fill the backup with a number or, for 0, the latest.
func Feed(ctx context.Context, archive api.Archive, number int, fill func(catalog []byte, fetch func(name string) ([]byte, error)) error) (api.BackupInfo, error) {
	c, err := list(ctx, archive)
	if err != nil {
		return api.BackupInfo{}, err
	}
	if len(c.catalogs) == 0 {
		return api.BackupInfo{}, apierr.Errorf(api.ErrNotFound, "there is no finished backup there")
	}
	matches := slices.DeleteFunc(slices.Clone(c.catalogs), func(found catalog) bool { return number != 0 && found.Number != number })
	if len(matches) == 0 {
		return api.BackupInfo{}, apierr.Errorf(api.ErrNotFound, "there is no backup %d: the latest is %d", number, c.catalogs[len(c.catalogs)-1].Number)
	}
	chosen := matches[len(matches)-1]
	data, err := archive.Get(ctx, chosen.name())
	if err == nil {
		err = fill(data, func(name string) ([]byte, error) {
			if _, there := c.sizes[blockPrefix+name]; !there {
				return nil, apierr.Errorf(api.ErrDamaged, "%s is missing", blockPrefix+name)
			}
			return archive.Get(ctx, blockPrefix+name)
		})
	}
	if err != nil {
		return api.BackupInfo{}, fmt.Errorf("backup %d: %w", chosen.Number, err)
	}
	return chosen.BackupInfo, nil
}
