package daybook_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/daybook/daybook"
)

func ExampleBackup() {
	dir, err := os.MkdirTemp("", "daybook")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	ctx := context.Background()
	store, err := daybook.Open(ctx, filepath.Join(dir, "store"), daybook.Options{Create: true})
	check(err)
	defer func() { check(store.Close()) }()
	orders, err := store.Create(ctx, "orders", daybook.Settings{})
	check(err)
	_, err = orders.Append(ctx, daybook.Event{Subject: "ord-1", Type: "placed"})
	check(err)

	archive := daybook.Directory(filepath.Join(dir, "backups"))
	summary, err := daybook.Backup(ctx, store, archive, daybook.BackupOptions{})
	check(err)
	backups, err := daybook.Backups(ctx, archive)
	check(err)
	restored, err := daybook.Restore(ctx, archive, backups[0].Number, filepath.Join(dir, "restored"))
	check(err)
	fmt.Println("backup", restored.Number, "has", summary.Events, "event")
	// Output: backup 1 has 1 event
}
