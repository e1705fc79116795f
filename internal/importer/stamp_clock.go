package importer

import (
	"bytes"
	"time"
)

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
