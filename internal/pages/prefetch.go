package pages

// Prefetch has the processor start loading the bytes at an offset. It is only a
// hint: nothing is read or checked, and any offset is harmless.
func (f *File) Prefetch(offset int) {
	if uint(offset) < uint(len(f.data)) {
		prefetch(&f.data[offset])
	}
}
