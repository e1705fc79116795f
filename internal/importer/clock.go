package importer

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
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
}

func newClock(zone *time.Location, timeFormat string) (c clock, err error) {
	c = clock{zone: zone, orders: anyOrder}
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
	whole, fraction, ok := unixNumber(text)
	if !ok && s.isClockAlone(text) {
		return 0, "is a time of day without a date: in a table, join the two columns with --at 'DATE+TIME'"
	}
	if !ok {
		return 0, "is not a time that import knows: name its layout with --time-format, or another column with --at"
	}
	// Each unit is taken for the years 1973 to 5138, which no two of them share.
	switch size := max(whole, -whole); {
	case size < 1e8:
		return 0, "is too small to be a Unix time, and may be a spreadsheet's day number: write it as a date, or use --time-format %s for seconds"
	case size < 1e11:
		return unixInstant(whole, fraction, 1e9), ""
	case size < 1e14:
		return unixInstant(whole, fraction, 1e6), ""
	case size < 1e17:
		return unixInstant(whole, fraction, 1e3), ""
	}
	return whole, ""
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
		return !c.layout.unix && (isDigit(first) || !isDigit(c.layout.variants[0][0]))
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

// unixNumber reads a decimal. The fraction is in billionths, with the sign of the whole.
func unixNumber(text []byte) (whole, fraction int64, ok bool) {
	c := cursor{text: text}
	sign := int64(1)
	if c.take('-') {
		sign = -1
	}
	var size uint64
	start := c.i
	for ; isDigit(c.peek()) && c.i-start < 19; c.i++ {
		size = size*10 + uint64(c.peek()-'0')
	}
	billionths, ok := 0, c.i > start && size <= math.MaxInt64
	if ok && (c.take('.') || c.take(',')) {
		billionths, ok = c.fraction()
	}
	return sign * int64(size), sign * int64(billionths), ok && c.i == len(text)
}

func unixInstant(whole, fraction, unit int64) int64 {
	if max(whole, -whole) >= math.MaxInt64/unit {
		return math.MaxInt64 // refused later, as out of range
	}
	return whole*unit + fraction*unit/1e9
}

// ambiguity offers a --time-format for each way to read a date.
func ambiguity(text []byte, orders order) string {
	var s stamp
	s.parse(text)
	year, separator := "%Y", string(s.form.separator)
	if s.form.shortYear {
		year = "%y"
	}
	parts := []string{"%H", "%M", "%S", "%f"}
	clock := regexp.MustCompile(`(?i)[+-]\d\d:?\d\d$|[ap]m|\d+`).ReplaceAllStringFunc(string(text[s.dateEnd:]), func(part string) string {
		switch {
		case part[0] == '+' || part[0] == '-':
			return "%z"
		case !isDigit(part[0]):
			return "%p"
		case len(parts) > 0:
			part, parts = parts[0], parts[1:]
		}
		return part
	})
	if strings.Contains(clock, "%p") {
		clock = strings.Replace(clock, "%H", "%I", 1)
	}
	var readings, flags []string
	for i, date := range [...][]string{{"%d", "%m", year}, {"%m", "%d", year}, {year, "%m", "%d"}} {
		if orders&eachOrder[i] != 0 {
			readings = append(readings, [...]string{"day-first", "month-first", "year-first"}[i])
			flags = append(flags, "--time-format '"+strings.Join(date, separator)+clock+"'")
		}
	}
	return "may be " + strings.Join(readings, " or ") + ": say which with " + strings.Join(flags, " or ")
}

// A timeSurvey finds the order of the dates in the at column.
type timeSurvey struct {
	told    bool // by --time-format
	like    stamp
	sawOpen bool
	orders  order
	// narrowed is the last date that ruled out an order, and clash one that ruled out the rest.
	narrowed, clash example
	// unsure holds, for each set of orders, the first date on which they disagree.
	unsure [anyOrder + 1]example
}

type example struct {
	text string
	line int64
}

func (t *timeSurvey) see(text []byte, line func() int64) {
	var s stamp
	if t.told || !s.parse(text) || !s.plausible() {
		return
	}
	if t.like.orders == 0 {
		t.like = stamp{form: s.form, orders: s.orders}
	}
	if !s.form.open() || t.clash.line > 0 {
		return
	}
	t.sawOpen = true
	switch left := t.orders & s.orders; {
	case left == 0:
		t.clash = example{string(text), line()}
	case left != t.orders:
		t.orders, t.narrowed = left, example{string(text), line()}
	}
	for set := range anyOrder + 1 {
		if bits.OnesCount8(uint8(set)) > 1 && set&t.orders == set && t.unsure[set].line == 0 {
			if _, agreed := s.midnight(set); !agreed {
				t.unsure[set] = example{string(text), line()}
			}
		}
	}
}

// undecided holds even when one order is left, since any later row may contradict it.
func (t *timeSurvey) undecided() bool { return t.sawOpen && t.clash.line == 0 }

func (t *timeSurvey) decide(c *clock) error {
	if t.told {
		return nil
	}
	if t.clash.line > 0 {
		return faultf(t.clash.line, "%q has its day and month in another order than %q on line %d: say which is right with --time-format",
			t.clash.text, t.narrowed.text, t.narrowed.line)
	}
	if first := t.unsure[t.orders]; first.line > 0 {
		return faultf(first.line, "%q, like the rest of its column, %s", first.text, ambiguity([]byte(first.text), t.orders))
	}
	c.orders, c.like = t.orders, t.like
	return nil
}
