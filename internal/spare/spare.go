// Package spare keeps one large piece of memory for its next user, since fresh
// pages cost about as much as the work that fills them.
package spare

import (
	"sync"
	"sync/atomic"
	"weak"
)

// A Slot is like a sync.Pool, and lets go after two collections as that does, but
// holds one value for all cores where a pool would hold one for each. The zero value is empty.
type Slot[T any] struct {
	held  atomic.Pointer[weak.Pointer[T]]
	alive sync.Pool // is never read: it only delays the collector
}

// Take returns the value that was kept, or else a zero one.
func (s *Slot[T]) Take() *T {
	if held := s.held.Swap(nil); held != nil {
		if v := held.Value(); v != nil {
			return v
		}
	}
	return new(T)
}

// Keep replaces what the slot holds.
func (s *Slot[T]) Keep(v *T) {
	s.alive.Put(v)
	s.held.Store(new(weak.Make(v)))
}
