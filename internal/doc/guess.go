package doc

import "encoding/binary"

// Writers repeat their keys, in the same order. So a Scanner that is used again
// learns the sequences that it has met, as a tree. A key that is found there needs
// no checking, and cannot repeat an earlier one of its object.
const (
	maxGuesses  = 2048
	maxSiblings = 8
	maxGuessed  = 64 // bytes
	// A full tree is dropped after so many objects have left it.
	maxStrays = 16 * maxGuesses
)

// A guess is a key that has followed those on the way to it.
type guess struct {
	// words is the start of text, for as many bytes as masks covers.
	words, masks [2]uint64
	text         string // as it was written, from its quote through its colon
	sized        []byte
	next, other  *guess // the first to follow it, and the next that may stand in its place
}

type guesses struct {
	depths        [4]level
	count, strays int
}

// A level is the guesses for the objects at one depth.
type level struct {
	first *guess
	// since counts the objects since one was guessed to its end.
	since int
}

// start returns the link to an object's first guess. Where keys come in no order, it mostly returns nil.
func (l *level) start() **guess {
	if l.since++; l.since > 8 && l.since%256 != 0 {
		return nil
	}
	return &l.first
}

// Learn makes the scanner quicker on objects that are like earlier ones.
func (s *Scanner) Learn() {
	if s.guesses == nil {
		s.guesses = new(guesses)
	}
}

// find returns the guess, of g and its siblings, that is at a place of src.
func (g *guess) find(src []byte, i int) *guess {
	if i+16 > len(src) {
		for ; g != nil && !g.isAt(src, i); g = g.other {
		}
		return g
	}
	low, high := binary.LittleEndian.Uint64(src[i:i+8]), binary.LittleEndian.Uint64(src[i+8:i+16])
	for ; g != nil; g = g.other {
		if (low^g.words[0])&g.masks[0]|(high^g.words[1])&g.masks[1] == 0 && (len(g.text) <= 16 || g.isAt(src, i)) {
			break
		}
	}
	return g
}

func (g *guess) isAt(src []byte, i int) bool {
	return i+len(g.text) <= len(src) && string(src[i:i+len(g.text)]) == g.text
}

// add makes a guess of the key that follows some members, at the end of the list that
// link starts. It returns nil if there is no room, or the members have the key already.
func (t *guesses) add(link **guess, members Object, text, sized []byte) *guess {
	siblings := 0
	for ; *link != nil; link = &(*link).other {
		siblings++
	}
	if t.count == maxGuesses || siblings == maxSiblings || len(text) > maxGuessed {
		if t.strays++; t.strays == maxStrays {
			*t = guesses{}
		}
		return nil
	}
	for key, _ := Sized(sized); len(members) > 0; {
		var earlier []byte
		if earlier, _, members = members.Next(); string(earlier) == string(key) {
			return nil
		}
	}
	g := &guess{text: string(text), sized: append([]byte(nil), sized...)}
	for i, c := range text[:min(len(text), 16)] {
		g.words[i/8] |= uint64(c) << (i % 8 * 8)
		g.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	*link = g
	t.count++
	return g
}
