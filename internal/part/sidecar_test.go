package part_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/pages"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/vfs"
)

// A sidecar's footer is not read when it is opened, so each way that one can be wrong must show in its pages.
func TestAWrongSidecarChangesNoAnswer(t *testing.T) {
	dir := t.TempDir()
	shelf := part.NewShelf(vfs.OS, dir)
	info := must.Get(shelf.Seal(events(t, 600, func(i int) string {
		return fmt.Sprintf(`{"subject":"s%d","type":"t","key":"k%[1]d","moves":[{"from":"world/card","to":"wallet/%[1]d","asset":"EUR","amount":7}]}`, i)
	}))).Info
	answers := func() string {
		p := shelf.Part(info)
		p.Hold()
		defer p.Release()
		var sheet ledger.Sheet
		must.Pass(t, p.AddNet(&sheet, "wallet"))
		subject, key := []byte("s9"), []byte("k9")
		return fmt.Sprint(len(sheet.Lines("")), must.Get(p.Nodes()),
			must.Get(p.SubjectCode(subject, row.Hash(subject))), must.Get(p.KeyRows(nil, key, row.Hash(key))))
	}
	want := answers()
	for _, name := range []string{"balances.idx", "sync.idx", "subjects.idx", "keys.idx"} {
		path := filepath.Join(dir, info.Name, name)
		sound := must.Get(os.ReadFile(path))
		another := pages.Seal(nil, 1)
		for _, wrong := range [][]byte{
			nil, another, sound[:len(another)], sound[:len(another)+5], sound[:len(sound)-4], sound[4:],
			slices.Concat(sound, sound), make([]byte, len(sound)), pages.Seal(make([]byte, 48), 1),
		} {
			must.Pass(t, os.WriteFile(path, wrong, 0o600))
			if got := answers(); got != want {
				t.Errorf("with %d wrong bytes as %s: got %s, want %s", len(wrong), name, got, want)
			}
		}
	}
}
