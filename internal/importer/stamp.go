package importer

import (
	"bytes"
	"strings"
	"time"
)

// An order is a set of the ways to read a date's three numbers.
type order uint8

const (
	dayFirst order = 1 << iota
	monthFirst
	yearFirst
	anyOrder = dayFirst | monthFirst | yearFirst
)

var eachOrder = [...]order{dayFirst, monthFirst, yearFirst}

// A form is how a date is spelled, apart from the order of its numbers.
type form struct {
	separator byte // 0 in 20260301, 'M' with a month's name
	yearLeads bool // with four digits
	shortYear bool
}

// A stamp is a time as written, taken apart.
type stamp struct {
	form    form
	numbers [3]int
	// orders are those under which the numbers are a date.
	orders   order
	hasClock bool
	clock    time.Duration
	hasEast  bool
	east     int // seconds
	zoneName []byte
	// dateEnd is where the date ends in the text.
	dateEnd int
}

// open reports whether the spelling leaves the order to the column.
func (f form) open() bool { return !f.yearLeads && f.separator != 'M' }

func (s *stamp) date(o order) (year int, month time.Month, day int) {
	n := s.numbers
	switch o {
	case dayFirst:
		year, month, day = n[2], time.Month(n[1]), n[0]
	case monthFirst:
		year, month, day = n[2], time.Month(n[0]), n[1]
	default:
		year, month, day = n[0], time.Month(n[1]), n[2]
	}
	if s.form.shortYear { // as strptime does
		if year += 1900; year < 1969 {
			year += 100
		}
	}
	return year, month, day
}

// midnight returns the date, in UTC, if all of the orders agree on it.
func (s *stamp) midnight(orders order) (t time.Time, agreed bool) {
	for _, o := range eachOrder {
		if orders&o == 0 {
			continue
		}
		year, month, day := s.date(o)
		reading := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		if agreed && !reading.Equal(t) {
			return t, false
		}
		t, agreed = reading, true
	}
	return t, agreed
}

func isDate(year int, month time.Month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || day <= time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

var (
	monthNames = [...]string{"january", "february", "march", "april", "may", "june", "july",
		"august", "september", "october", "november", "december"}
	dayNames = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// parse reads the common spellings of a date, with or without a clock time and a zone.
func (s *stamp) parse(text []byte) bool {
	*s = stamp{}
	c := cursor{text: text}
	if !isDigit(c.peek()) && c.name(dayNames[:]) > 0 {
		c.skip(",.")
	}
	if !s.readDate(&c) {
		return false
	}
	if s.dateEnd = c.i; !s.hasClock && c.i < len(text) {
		if c.skip(",:_-"); !c.take('T') && !c.take('t') && c.takeWord("at") {
			c.skip("")
		}
		if !s.readClock(&c) || !s.readZone(&c) {
			return false
		}
	}
	for _, o := range eachOrder {
		if s.orders&o != 0 && !isDate(s.date(o)) {
			s.orders &^= o
		}
	}
	return c.i == len(text) && s.orders != 0
}

// isClockAlone reports whether the text is a time of day, and no more.
func (s *stamp) isClockAlone(text []byte) bool {
	*s = stamp{}
	c := cursor{text: text}
	return s.readClock(&c) && c.i == len(text)
}

func (s *stamp) readDate(c *cursor) bool {
	first, firstDigits := c.number(8)
	switch firstDigits {
	case 0:
		return s.readMonthFirst(c)
	case 8:
		s.form, s.orders = form{yearLeads: true}, yearFirst
		s.numbers = [3]int{first / 10000, first / 100 % 100, first % 100}
		return true
	case 1, 2, 4:
	default:
		return false
	}
	separator := c.peek()
	c.skipOrdinal()
	c.skip("-/.")
	second, secondDigits := c.number(2)
	if secondDigits == 0 {
		separator, second = 'M', c.name(monthNames[:])
	} else if strings.IndexByte("-/.", separator) < 0 || c.peek() != separator {
		return false
	}
	c.skip("-/.,")
	third, thirdDigits := c.number(4)
	s.numbers = [3]int{first, second, third}
	s.form = form{separator: separator, yearLeads: firstDigits == 4, shortYear: firstDigits != 4 && thirdDigits == 2}
	switch {
	case s.form.yearLeads:
		s.orders = yearFirst
		return thirdDigits <= 2
	case separator == 'M':
		s.orders = dayFirst
	case s.form.shortYear && firstDigits == 2 && separator != '.':
		s.orders = anyOrder
	default:
		s.orders = dayFirst | monthFirst
	}
	return thirdDigits == 2 || thirdDigits == 4
}

func (c *cursor) skipOrdinal() {
	if c.peek() > '9' {
		_ = c.takeWord("st") || c.takeWord("nd") || c.takeWord("rd") || c.takeWord("th")
	}
}

// readMonthFirst reads "Mar 1, 2026", and "Mar 1 09:30:00 UTC 2026" as date(1) writes it.
func (s *stamp) readMonthFirst(c *cursor) bool {
	month := c.name(monthNames[:])
	if month == 0 {
		return false
	}
	c.skip("-/.")
	day, _ := c.number(2)
	c.skipOrdinal()
	dayEnd := c.i
	c.skip("-/,")
	yearStart := c.i
	year, digits := c.number(4)
	if c.peek() == ':' && digits <= 2 {
		if c.i = yearStart; !s.readClock(c) || !s.readZone(c) {
			return false
		}
		c.skip("")
		year, digits = c.number(4)
	}
	s.form, s.orders, s.numbers = form{separator: 'M'}, monthFirst, [3]int{month, day, year}
	return digits == 4 && yearStart > dayEnd
}

func (s *stamp) readClock(c *cursor) bool {
	hour, hourDigits := c.number(2)
	// 09:30, 09.30 and, after a date without separators, 0930.
	separator := c.peek()
	bare := s.form == form{yearLeads: true} && isDigit(separator)
	hourAlone := !bare && !c.take(':') && !c.take('.') // as in 9 PM
	minute, minuteDigits := 0, 2
	if !hourAlone {
		minute, minuteDigits = c.number(2)
	}
	second, secondDigits, nanos, ok := 0, 2, 0, true
	if (bare && isDigit(c.peek())) || (!bare && !hourAlone && c.take(separator)) {
		second, secondDigits = c.number(2)
		if c.take('.') || c.take(',') {
			nanos, ok = c.fraction()
		} else if left := len(c.text) - c.i; bare && isDigit(c.peek()) && left%3 == 0 { // 20260301093000250
			nanos, ok = c.fraction()
		} else if c.take(':') { // SQL Server's milliseconds
			millis, digits := c.number(3)
			nanos, ok = millis*1e6, digits == 3
		}
	}
	if pm, found := c.halfOfDay(); found {
		ok = ok && hour >= 1 && hour <= 12
		if hour %= 12; pm {
			hour += 12
		}
	} else if hourAlone {
		return false
	}
	s.hasClock = true
	s.clock = time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanos)
	return ok && hourDigits > 0 && minuteDigits == 2 && secondDigits == 2 && minute < 60 && second < 60 && s.clock <= 24*time.Hour
}

// halfOfDay reads AM or PM, with or without points.
func (c *cursor) halfOfDay() (pm, found bool) {
	if c.i == len(c.text) {
		return false, false
	}
	c.skip("")
	if pm = c.takeWord("pm"); pm || c.takeWord("am") {
		return pm, true
	}
	rest := c.text[c.i:]
	if n := len("a.m."); len(rest) >= n && bytes.EqualFold(rest[1:n], []byte(".m.")) && (rest[0]|0x20 == 'a' || rest[0]|0x20 == 'p') {
		c.i += n
		return rest[0]|0x20 == 'p', true
	}
	return false, false
}

// skipZoneNote passes the name that Java and JavaScript write after an offset:
// [Europe/Paris] or (Central European Time).
func (c *cursor) skipZoneNote() {
	rest := c.text[c.i:]
	if last := len(rest) - 1; last > 0 && ((rest[0] == '[' && rest[last] == ']') || (rest[0] == '(' && rest[last] == ')')) {
		c.i = len(c.text)
	}
}

// readZone reads Z, CET, +01, +0100, +01:00, GMT+1 and "+0100 CET", or nothing.
func (s *stamp) readZone(c *cursor) bool {
	c.skip("")
	s.zoneName = c.word()
	if s.hasEast = isUTC(s.zoneName); !s.hasEast && len(s.zoneName) > 0 {
		return len(s.zoneName) >= 3 && len(s.zoneName) <= 5
	}
	c.skip("")
	west := c.take('-')
	if !west && !c.take('+') {
		if s.hasEast && c.peek() == '[' {
			c.skipZoneNote()
		}
		return true
	}
	hours, hourDigits := c.number(2)
	colon := c.take(':')
	minutes, minuteDigits := c.number(2)
	if s.hasEast, s.east = true, hours*3600+minutes*60; west {
		s.east = -s.east
	}
	c.skip("")
	// A PM that stands after the offset must not pass for a zone's name.
	if _, found := c.halfOfDay(); found {
		return false
	}
	c.word()
	c.skipZoneNote()
	return hourDigits > 0 && hours < 24 && minutes < 60 && (minuteDigits == 2 || (minuteDigits == 0 && !colon))
}

func isUTC(name []byte) bool {
	switch string(name) {
	case "Z", "z", "UTC", "utc", "GMT", "gmt":
		return true
	}
	return false
}
