package engine

// Identity tells the book from any other, even a dropped one of the same name.
func (b *Book) Identity() uint64 {
	b.installing.Lock()
	defer b.installing.Unlock()
	return b.manifest.Identity
}

// ReadOnly reports whether the store is shared with other readers.
func (b *Book) ReadOnly() bool { return b.opts.ReadOnly }
