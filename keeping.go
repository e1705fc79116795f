package daybook

import (
	"cmp"
	"context"

	"github.com/daybook/daybook/internal/backup"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/replica"
	"github.com/daybook/daybook/internal/vfs"
)

// Directory returns the [Archive] in a directory, which the first backup creates.
func Directory(path string) Archive { return backup.Directory{FS: vfs.OS, Path: path} }

// Backup adds a copy of a store to an archive while writes go on, sending only
// the blocks that the archive lacks. Each book is as it stood at one instant.
// Here and in [Clone] and [Sync], a store comes from [Open] or from package client.
func Backup(ctx context.Context, store Store, to Archive, options BackupOptions) (BackupSummary, error) {
	source, err := replica.Of(store)
	if err != nil {
		return BackupSummary{}, err
	}
	return backup.Take(ctx, source, to, backup.Options{BackupOptions: options})
}

// Backups lists an archive's backups, the oldest first.
func Backups(ctx context.Context, archive Archive) ([]BackupInfo, error) {
	return backup.List(ctx, archive)
}

// Restore checks the backup with a number, or the latest for 0, and makes a store
// of it in an empty directory. That store refuses a book's moves and holds its
// hooks until the book is promoted, since the original may still be running.
func Restore(ctx context.Context, from Archive, number int, dir string) (BackupInfo, error) {
	return backup.Restore(ctx, from, number, dir, engine.Options{})
}

// Clone makes a replica of a store in an empty directory, and opens it. The
// source must be open for writing, since it notes the replica's node number.
func Clone(ctx context.Context, source Store, dir string) (Store, error) {
	peer, err := replica.Of(source)
	if err != nil {
		return nil, err
	}
	store, err := replica.Clone(ctx, peer, dir, engine.Options{})
	if err != nil {
		return nil, err
	}
	return store, nil
}

// Sync gives each of two replicas what it lacks, and reports on every book. It
// may be interrupted and repeated. If the two cannot be merged, it fails with
// [ErrInvalid] before it writes, and says how to mend them.
func Sync(ctx context.Context, store, other Store, options SyncOptions) ([]Synced, error) {
	here, hereErr := replica.Of(store)
	there, thereErr := replica.Of(other)
	if err := cmp.Or(hereErr, thereErr); err != nil {
		return nil, err
	}
	return replica.Sync(ctx, here, there, options)
}
