package stages

// Looked returns how many looked-up events the index has folded to catch up.
func (x *Index) Looked() int64 { return x.trails.folded }

// Misfile saves an index that is well formed, but has every subject in no stage.
func (x *Index) Misfile() {
	v := *(*x.versions.Load())[0]
	pages := v.pages
	v.pages = nil
	for _, p := range pages {
		wrong := *p
		wrong.classes = nil
		for _, c := range p.classes {
			wrong.classes = append(wrong.classes, class{standing: standing{timed: c.timed}, count: c.count})
		}
		v.pages = append(v.pages, &wrong)
	}
	x.save(&v)
}
