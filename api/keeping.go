package api

import (
	"context"
	"time"

	"github.com/daybook/daybook/id"
)

// An Archive is where one store's backups are kept: a directory, a bucket, or
// anything else that holds files by name. Names are lower-case letters, digits and dashes.
type Archive interface {
	// List gives the size of every file. An archive that does not exist yet is empty.
	List(ctx context.Context) (map[string]int64, error)
	// Get returns a file.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put stores a file durably and atomically, replacing any of that name. It must not keep data.
	Put(ctx context.Context, name string, data []byte) error
}

// BackupOptions adjust a backup.
type BackupOptions struct {
	// Check reads back all the blocks that earlier backups sent, rather than a share of them.
	Check bool
}

// BackupInfo names one of an archive's backups.
type BackupInfo struct {
	// Number counts from 1.
	Number int       `json:"backup"`
	At     time.Time `json:"at"`
}

// A BackupSummary says what a backup holds, and what it took.
type BackupSummary struct {
	BackupInfo
	Books  int   `json:"books"`
	Events int64 `json:"events"`
	Blocks int   `json:"blocks"`
	// Sent counts the blocks that were written, and Bytes is their size.
	Sent  int   `json:"blocks_sent"`
	Bytes int64 `json:"bytes_sent"`
	// Repaired counts those among them that replaced a damaged copy.
	Repaired int `json:"blocks_repaired,omitempty"`
}

// SyncOptions adjust a sync.
type SyncOptions struct {
	// Handover lets a book's home give way to a store that was promoted later,
	// provided that the new home has every move. Without it, two homes stop the sync.
	Handover bool
}

// Synced says what a sync did to one book.
type Synced struct {
	Book string `json:"book"`
	// Sent and Received count the events that were new to the other store, and to this one.
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
	// Erasures counts the subjects that were erased on one side and now are on both.
	Erasures int64 `json:"erasures"`
	// Duplicates counts the events that repeat another under its key, and now resolve to it.
	Duplicates int64    `json:"duplicates"`
	Clashes    []Clash  `json:"clashes,omitempty"`
	Breaches   []Breach `json:"breaches,omitempty"`
}

// A Clash is a key under which two replicas wrote different events. Both are kept.
type Clash struct {
	Key        string   `json:"key"`
	IDs        [2]id.ID `json:"ids"`
	Difference string   `json:"difference"`
}

// A Breach is a subject that got events in a sync, and now breaks a require guard.
type Breach struct {
	Subject string `json:"subject"`
	// Require is the guard, and why it fails.
	Require string `json:"require"`
}

// An Erasure is a subject whose data and actors a book no longer keeps.
type Erasure struct {
	Subject string `json:"subject"`
	// At is when it was erased, in this store or in a replica.
	At time.Time `json:"at"`
}
