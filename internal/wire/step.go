package wire

import (
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// AppendStep appends a step as JSON. Its data is copied as it is, so it must be compact, as a book gives it.
func AppendStep(dst []byte, s *api.Step) ([]byte, error) {
	if s.ID.IsZero() || s.Postdated || len(s.Moves)+len(s.Entered)+len(s.Left) > 0 {
		return AppendJSON(dst, s) // few steps of a long timeline
	}
	dst = calendar.AppendRFC3339(append(dst, `{"at":"`...), calendar.Nanos(s.At))
	dst, err := s.ID.AppendText(append(dst, `","id":"`...))
	dst = value.String(s.Type).AppendJSON(append(dst, `","type":`...))
	if s.Actor != "" {
		dst = value.String(s.Actor).AppendJSON(append(dst, `,"actor":`...))
	}
	if len(s.Data) > 0 {
		dst = append(append(dst, `,"data":`...), s.Data...)
	}
	return append(dst, '}'), err
}
