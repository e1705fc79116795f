package importer

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/daybook/daybook/internal/calendar"
)

// Many systems write a time as a bare number, and nothing in it names the epoch.
// Read as Unix times, those of other epochs fall before 2000 or far ahead. So a
// column is taken for Unix times only if one of its numbers falls in between.
const (
	year2000   = 946_684_800
	yearsAhead = 3
)

// A count is a time written as a number.
type count struct {
	whole int64
	// billionths is the fraction, with the sign of the whole.
	billionths int64
}

func parseCount(text []byte) (n count, ok bool) {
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
	return count{sign * int64(size), sign * int64(billionths)}, ok && c.i == len(text)
}

// hasUnit reports whether the count is large enough for its size to tell its unit.
func (n count) hasUnit() bool { return max(n.whole, -n.whole) >= 1e8 }

// unix takes each unit for the years 1973 to 5138, which no two of them share.
func (n count) unix() int64 {
	unit := time.Second
	for size := max(n.whole, -n.whole); size >= 1e11 && unit > 1; size /= 1000 {
		unit /= 1000
	}
	return n.since(0, unit)
}

// since returns the instant of a count of units, of which Unix time starts at offset.
func (n count) since(offset int64, unit time.Duration) int64 {
	limit := math.MaxInt64/int64(unit) - 1
	if n.whole < 0 && offset > 0 || max(n.whole-offset, offset-n.whole) >= limit {
		return math.MaxInt64 // refused later, as out of range
	}
	return (n.whole-offset)*int64(unit) + n.billionths*int64(unit/time.Second) + n.billionths*int64(unit%time.Second)/1e9
}

// An epoch gives the instant of a count.
type epoch func(n count, zone *time.Location) int64

const epochNames = "unix, ticks, filetime or excel"

// epochs are the values of --time-format for times that are numbers.
var epochs = map[string]epoch{
	"unix":     func(n count, _ *time.Location) int64 { return n.unix() },
	"%s":       func(n count, _ *time.Location) int64 { return n.since(0, time.Second) },
	"filetime": func(n count, _ *time.Location) int64 { return n.since(116_444_736_000_000_000, 100) },
	// These two count on a wall clock.
	"ticks": func(n count, zone *time.Location) int64 {
		return calendar.InZone(calendar.Time(n.since(621_355_968_000_000_000, 100)), zone)
	},
	"excel": func(n count, zone *time.Location) int64 {
		const firstOfMarch1900, firstOf1970 = 61, 25_569
		if n.whole < firstOfMarch1900 { // a time of day alone, or before the leap day that never was
			return math.MaxInt64
		}
		// A day's fraction is binary and printed rounded, so 14:30 comes as 14:29:59.99.
		return calendar.InZone(calendar.Time(n.since(firstOf1970, 24*time.Hour)).Round(time.Second), zone)
	},
}

// readCount reads a number when no --time-format says what it counts.
func (c *clock) readCount(n count, text []byte) (nanos int64, problem string) {
	switch {
	case !n.hasUnit():
		return 0, "is too small to be a Unix time: use --time-format excel for a spreadsheet's day numbers, or %s for seconds"
	case c.unix && n.whole < 1e17, c.isLikelyUnix(n, text): // ticks and the like never pass for old nanoseconds
		return n.unix(), ""
	}
	return 0, countDoubt(n, text)
}

func (c *clock) isLikelyUnix(n count, text []byte) bool {
	seconds := n.unix() / 1e9
	return text[0] != '0' && seconds >= year2000 && seconds < c.horizon && !spells(text, "2006010215")
}

// spells reports whether digits are a date from 1900 to 2099 in a layout of package time.
func spells(digits []byte, layout string) bool {
	if len(digits) != len(layout) {
		return false
	}
	t, err := time.Parse(layout, string(digits))
	return err == nil && t.Year() >= 1900 && t.Year() < 2100
}

// countDoubt offers a --time-format for each way to read a number.
func countDoubt(n count, text []byte) string {
	advice := "may not be a Unix time: say what it is with --time-format"
	for _, format := range [...]string{"%Y%m%d%H", "%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H%M", "%m%d%Y%H%M", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S", "ticks", "filetime"} {
		c, _ := newClock(time.UTC, format)
		nanos, _, ok := c.layout.read(text, &c)
		if year := calendar.Time(nanos).Year(); ok && year >= 1970 && year < 2100 {
			advice += fmt.Sprintf(" '%s' (%s) or", format, calendar.Time(nanos).Format(time.DateTime))
		}
	}
	if !calendar.InRange(n.unix()) {
		return advice + " another, since as a Unix time it is not within the years 1700 to 2200"
	}
	return fmt.Sprintf("%s unix (%s UTC)", advice, calendar.Time(n.unix()).Format(time.DateTime))
}

// A countSurvey finds out whether the numbers in the at column are Unix times.
type countSurvey struct {
	first example
	// proven is set by a number that can hardly be anything else.
	proven bool
	// days holds the dates of those that read as well as 1503261430, a minute in March 2015.
	// One Unix time in two hundred does, so it takes a few days of them to raise a doubt.
	days []string
}

const doubtfulDays = 3

func (s *countSurvey) see(c *clock, text []byte, line func() int64) {
	n, ok := parseCount(text)
	if s.proven || !ok || !n.hasUnit() {
		return
	}
	if s.first.line == 0 {
		s.first = example{string(text), line()}
	}
	if !c.isLikelyUnix(n, text) {
		return
	}
	s.proven = !spells(text, "0601021504")
	if day := string(text[:len("060102")]); len(s.days) < doubtfulDays && !slices.Contains(s.days, day) {
		s.days = append(s.days, day)
	}
}

func (s *countSurvey) undecided() bool { return s.first.line > 0 && !s.proven }

func (s *countSurvey) decide(c *clock) error {
	c.unix = s.proven || len(s.days) > 0 && len(s.days) < doubtfulDays
	if c.unix || s.first.line == 0 {
		return nil
	}
	n, _ := parseCount([]byte(s.first.text))
	return faultf(s.first.line, "%q, like the rest of its column, %s", s.first.text, countDoubt(n, []byte(s.first.text)))
}
