package row

import (
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
)

// AppendUpdateJSON appends an update's event or change as one JSON object, which
// is empty if it has neither. The cursor is left out.
func AppendUpdateJSON(dst []byte, u *api.Update) []byte {
	switch {
	case u.Event != nil:
		return AppendEventJSON(dst, u.Event)
	case u.Change == nil:
		return append(dst, "{}"...)
	}
	dst = appendMember(dst, `{"subject":`, u.Change.Subject)
	dst = appendMember(dst, `,"stage":`, u.Change.Stage)
	dst = appendMember(dst, `,"change":`, string(u.Change.Change))
	return append(calendar.AppendRFC3339(append(dst, `,"at":"`...), calendar.Nanos(u.Change.At)), `"}`...)
}
