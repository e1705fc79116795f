package row

import (
	"bytes"
	"fmt"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/doc"
)

// Difference names the first thing in which two events differ as their writers
// gave them, or returns "". Ids and keys are not content, nor is what
// has been erased from either.
func Difference(stored, given *Fields) string {
	flags, erased := stored.Flags^given.Flags, (stored.Flags|given.Flags)&Erased != 0
	switch {
	case flags&NoSubject != 0 || (given.Flags&NoSubject == 0 && !bytes.Equal(stored.Subject, given.Subject)):
		return "subject differs"
	case !bytes.Equal(stored.Type, given.Type):
		return "type differs"
	case flags&NoAt != 0 || (given.Flags&NoAt == 0 && stored.At != given.At):
		return fmt.Sprintf("at differs (%s before, %s now)", stored.givenAt(), given.givenAt())
	case !erased && !bytes.Equal(stored.Actor, given.Actor):
		return "actor differs"
	}
	if path, differ := doc.FirstDifference(stored.Data, given.Data); !erased && (differ || flags&HasData != 0) {
		return fmt.Sprintf("data%.200s differs", path)
	}
	if !bytes.Equal(stored.Moves, given.Moves) {
		return "moves differ"
	}
	return ""
}

func (f *Fields) givenAt() []byte {
	if f.Flags&NoAt != 0 {
		return []byte("left out")
	}
	return calendar.AppendRFC3339(nil, f.At)
}

// SameStored reports whether given has the content that stored reads back with,
// as an exported row does: it spells out a subject or at that was left out.
func SameStored(stored, given *Fields) bool {
	readBack := *stored
	readBack.Flags &^= (NoSubject | NoAt) &^ given.Flags
	return Difference(&readBack, given) == ""
}
