package importer

import (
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
