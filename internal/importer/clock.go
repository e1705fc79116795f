package importer

import (
	"fmt"
	"strings"
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/value"
)

// A clock reads the times of one file.
type clock struct {
	zone   *time.Location
	layout *layout // from --time-format, or nil
	orders order   // those that the at column allows
	// like is a time of the at column. It has no orders if those are Unix times.
	like stamp
	// unix tells that the at column has shown its numbers to be Unix times.
	unix bool
	// horizon is the Unix second past which a number is more likely something else.
	horizon int64
}

func newClock(zone *time.Location, timeFormat string) (c clock, err error) {
	c = clock{zone: zone, orders: anyOrder, horizon: time.Now().AddDate(yearsAhead, 0, 0).Unix()}
	if timeFormat != "" {
		if c.layout, err = newLayout(timeFormat); err == nil {
			c.orders = c.layout.order
		}
	}
	return c, err
}

// read returns an instant, or what is wrong with the text, as a predicate.
func (c *clock) read(text []byte) (nanos int64, problem string) {
	if c.layout != nil {
		return c.readByLayout(text)
	}
	if nanos, ok := calendar.ParseInstant(value.Borrow(text).Text(), c.zone); ok {
		return nanos, ""
	}
	var s stamp
	if s.parse(text) && s.plausible() {
		return c.instant(&s, text)
	}
	if n, ok := parseCount(text); ok {
		return c.readCount(n, text)
	}
	if s.isClockAlone(text) {
		return 0, "is a time of day without a date: in a table, join the two columns with --at 'DATE+TIME'"
	}
	return 0, "is not a time that import knows: name its layout with --time-format, or another column with --at"
}

// plausible tells 20260301093000 from a Unix time that happens to look like a date.
func (s *stamp) plausible() bool {
	return s.form != form{yearLeads: true} || (s.numbers[0] >= 1900 && s.numbers[0] < 2100)
}

func (c *clock) readByLayout(text []byte) (nanos int64, problem string) {
	if nanos, problem, ok := c.layout.read(text, c); ok {
		return nanos, problem
	}
	// The layout has settled the order, and a row may leave out its seconds or clock time.
	var s stamp
	if s.parse(text) && s.form.open() && s.orders&c.orders != 0 && c.orders != anyOrder {
		return c.instant(&s, text)
	}
	return 0, fmt.Sprintf("is not a time in the --time-format %q", c.layout.source)
}

func (c *clock) instant(s *stamp, text []byte) (nanos int64, problem string) {
	orders := s.orders
	if s.form.open() {
		if orders &= c.orders; orders == 0 {
			return 0, "has its day and month in another order than the rest of its column: mend it, or use --time-format"
		}
	}
	midnight, agreed := s.midnight(orders)
	if !agreed {
		return 0, ambiguity(text, orders)
	}
	wall := midnight.Add(s.clock)
	switch {
	case s.hasEast:
		return calendar.Nanos(wall.Add(-time.Duration(s.east) * time.Second)), ""
	case len(s.zoneName) > 0:
		return c.inNamedZone(wall, string(s.zoneName))
	}
	return calendar.InZone(wall, c.zone), ""
}

// inNamedZone accepts only the abbreviations of the import's own zone, since
// many, such as IST and CST, stand for several.
func (c *clock) inNamedZone(wall time.Time, name string) (nanos int64, problem string) {
	for _, shift := range [...]time.Duration{0, -24 * time.Hour, 24 * time.Hour} {
		if held, east := wall.Add(shift).In(c.zone).Zone(); strings.EqualFold(held, name) {
			return calendar.Nanos(wall.Add(-time.Duration(east) * time.Second)), ""
		}
	}
	return 0, fmt.Sprintf("names the zone %q, which %s does not use then: name its region with --tz", name, c.zone)
}

// couldStart reports whether a time in a data cell could start so. A Unix time there stays a number.
func (c *clock) couldStart(first byte) bool {
	if c.layout != nil {
		return c.layout.epoch == nil && (isDigit(first) || !isDigit(c.layout.variants[0][0]))
	}
	return c.like.orders != 0 && (isDigit(first) || c.like.form.separator == 'M')
}

// readLike reads a data cell that is written like the at column.
func (c *clock) readLike(text []byte) (nanos int64, ok bool) {
	if c.layout != nil {
		nanos, problem := c.readByLayout(text)
		return nanos, problem == "" && calendar.InRange(nanos)
	}
	var s stamp
	if !s.parse(text) || s.form != c.like.form {
		return 0, false
	}
	nanos, problem := c.instant(&s, text)
	return nanos, problem == "" && calendar.InRange(nanos)
}

// readDeclared reads text that its file says is a time, whatever --time-format says.
func (c *clock) readDeclared(text []byte) (nanos int64, ok bool) {
	var s stamp
	if nanos, ok = calendar.ParseRFC3339(text); !ok && s.parse(text) {
		var problem string
		nanos, problem = c.instant(&s, text)
		ok = problem == ""
	}
	return nanos, ok && calendar.InRange(nanos)
}
