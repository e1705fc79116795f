package engine

import "github.com/daybook/daybook/internal/row"

// KeepLatest drops every event but each subject's last. It is for system books
// whose events each replace the one before, and which no replica has.
func (b *Book) KeepLatest() error {
	b.merging.Lock()
	defer b.merging.Unlock()
	return b.amend(func(a *amendment) error {
		latest := map[string]int64{}
		for _, p := range a.before.Blocks.Parts {
			err := eachPast(p, nil, func(f *row.Fields) bool {
				latest[string(f.Subject)] = f.ID
				return true
			})
			if err != nil {
				return err
			}
		}
		for _, p := range a.before.Blocks.Parts {
			kept := 0
			for _, n := range latest {
				if p.MinID <= n && n <= p.MaxID {
					kept++
				}
			}
			if kept == p.Rows {
				continue
			}
			if err := a.rewrite(p, func(f *row.Fields) bool { return latest[string(f.Subject)] == f.ID }); err != nil {
				return err
			}
		}
		return nil
	})
}
