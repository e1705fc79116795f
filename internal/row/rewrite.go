package row

// Rewrite passes the fields of each well-formed item to edit, and checks them
// again. An item for which edit returns a problem becomes malformed. Items keep their places.
func (b *Batch) Rewrite(edit func(i int, f *Fields) (problem string)) {
	old := Batch{Rows: b.Rows, Items: b.Items}
	// Each item is read before its place is written.
	b.Rows, b.Items = make([]byte, 0, len(b.Rows)+len(b.Rows)/2), b.Items[:0]
	var f Fields
	for i, item := range old.Items {
		problem := item.Malformed()
		if problem == "" {
			old.Row(i).Split(&f)
			problem = edit(i, &f)
		}
		if problem != "" {
			b.AddMalformed(problem)
		} else {
			b.AddScanned(&f, item.Extra)
		}
	}
}
