package fold

import "math/bits"

// MaxStages is the most stages that a process may have.
const MaxStages = 256

// Set is a set of stages: bit i%64 of word i/64 is the definition's i-th stage.
type Set [MaxStages / 64]uint64

// Has reports whether a stage is in the set.
func (s *Set) Has(stage int) bool { return s[uint8(stage)/64]>>(uint(stage)%64)&1 != 0 }

// Add puts a stage in the set.
func (s *Set) Add(stage int) { s[uint8(stage)/64] |= 1 << (uint(stage) % 64) }

// Len counts the stages.
func (s Set) Len() int {
	n := 0
	for i := range s {
		n += bits.OnesCount64(s[i])
	}
	return n
}

// All yields the stages in order.
func (s Set) All(yield func(stage int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Unshared returns the stages that are in just one of two sets.
func (s Set) Unshared(t Set) Set { return s.without(t).union(t.without(s)) }

func (s Set) union(t Set) Set   { return Set{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]} }
func (s Set) without(t Set) Set { return Set{s[0] &^ t[0], s[1] &^ t[1], s[2] &^ t[2], s[3] &^ t[3]} }
