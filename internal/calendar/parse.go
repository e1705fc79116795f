package calendar

import (
	"fmt"
	"time"
)

// ParseTime reads a time as flags take it: whatever ParseInstant reads, "now",
// or a signed duration from now such as -2h or +3d.
func ParseTime(text string, zone *time.Location, now int64) (int64, error) {
	if text == "now" {
		return now, nil
	}
	if text != "" && (text[0] == '-' || text[0] == '+') {
		d, err := ParseDuration(text)
		if err != nil {
			return 0, err
		}
		return d.AddTo(now, zone), nil
	}
	nanos, ok := ParseInstant(text, zone)
	if !ok {
		return 0, fmt.Errorf("%q is not a time: write one like 2026-03-01, 2026-03-01T09:30:00Z, -2h or +3d", text)
	}
	return nanos, nil
}

// ParseInstant reads RFC 3339, a date, or a date and time in zone. A space may
// stand for the T, and the seconds may be left out.
func ParseInstant(text string, zone *time.Location) (nanos int64, ok bool) {
	wall, ok := scanDate(text)
	if !ok {
		return 0, false
	}
	if len(text) == dateLength {
		return join(resolve(wall, zone), 0), true
	}
	if c := text[dateLength]; c != 'T' && c != 't' && c != ' ' {
		return 0, false
	}
	clock, fraction, rest, ok := scanClock(text[dateLength+1:])
	if !ok {
		return 0, false
	}
	if rest == "" {
		return join(resolve(wall+clock, zone), fraction), true
	}
	east, ok := scanOffset(rest)
	return join(wall+clock-east, fraction), ok
}

// ParseRFC3339 reads exactly RFC 3339. Digits past nanoseconds are dropped.
// Check the result with InRange: a far year saturates.
func ParseRFC3339(text []byte) (nanos int64, ok bool) {
	if len(text) < len("2006-01-02T15:04:05Z") || text[dateLength]|0x20 != 't' || text[16] != ':' {
		return 0, false
	}
	wall, dateOK := scanDate(text)
	clock, fraction, rest, clockOK := scanClock(text[dateLength+1:])
	east, offsetOK := scanOffset(rest)
	if !dateOK || !clockOK || !offsetOK {
		return 0, false
	}
	return join(wall+clock-east, fraction), true
}

const dateLength = len("2006-01-02")

type chars interface{ string | []byte }

// twoDigits returns a number above 99 for anything but two digits.
func twoDigits(a, b byte) int64 {
	if a-'0' > 9 || b-'0' > 9 {
		return 100
	}
	return int64(a-'0')*10 + int64(b-'0')
}

// scanDate returns the Unix seconds of the date that text starts with.
func scanDate[T chars](text T) (seconds int64, ok bool) {
	if len(text) < dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	century, year := twoDigits(text[0], text[1]), twoDigits(text[2], text[3])
	month, day := twoDigits(text[5], text[6]), twoDigits(text[8], text[9])
	if century > 99 || year > 99 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	year += century * 100
	days := daysSinceEpoch(year, month, day)
	if day > 28 && days >= daysSinceEpoch(year, month+1, 1) {
		return 0, false
	}
	return days * secondsPerDay, true
}

// daysSinceEpoch counts in years that start in March, which puts the leap day
// last. Month 13 is the next January.
func daysSinceEpoch(year, month, day int64) int64 {
	const daysPer400Years, marchOfYearZeroToEpoch = 146097, 719468
	y, m := uint32(year+400), uint32(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	days := y*365 + y/4 - y/100 + y/400 + (153*(m-3)+2)/5
	return int64(days) + day - 1 - daysPer400Years - marchOfYearZeroToEpoch
}

// scanClock reads hh:mm[:ss[.fff]].
func scanClock[T chars](text T) (seconds, fraction int64, rest T, ok bool) {
	if len(text) < 5 || text[2] != ':' {
		return 0, 0, text, false
	}
	hour, minute := twoDigits(text[0], text[1]), twoDigits(text[3], text[4])
	seconds, rest, ok = hour*3600+minute*60, text[5:], hour < 24 && minute < 60
	if len(rest) < 3 || rest[0] != ':' {
		return seconds, 0, rest, ok
	}
	second := twoDigits(rest[1], rest[2])
	seconds, rest, ok = seconds+second, rest[3:], ok && second < 60
	if len(rest) == 0 || rest[0] != '.' {
		return seconds, 0, rest, ok
	}
	end := 1
	for ; end < len(rest) && rest[end]-'0' <= 9; end++ {
		if end <= 9 {
			fraction = fraction*10 + int64(rest[end]-'0')
		}
	}
	for digits := end - 1; digits < 9; digits++ {
		fraction *= 10
	}
	return seconds, fraction, rest[end:], ok && end > 1
}

// scanOffset reads the whole of text as Z or ±hh:mm.
func scanOffset[T chars](text T) (east int64, ok bool) {
	if len(text) == 1 {
		return 0, text[0]|0x20 == 'z'
	}
	if len(text) != len("+01:00") || text[3] != ':' || (text[0] != '+' && text[0] != '-') {
		return 0, false
	}
	hour, minute := twoDigits(text[1], text[2]), twoDigits(text[4], text[5])
	if east = hour*3600 + minute*60; text[0] == '-' {
		east = -east
	}
	return east, hour < 24 && minute < 60
}

// AppendRFC3339 appends an instant in UTC, with as many decimals as it needs.
func AppendRFC3339(dst []byte, nanos int64) []byte {
	seconds, fraction := split(nanos, nanosPerSecond)
	_, clock := split(seconds, secondsPerDay)
	year, month, day := time.Unix(seconds, 0).UTC().Date()
	y, m, d, c := uint32(year), uint32(month), uint32(day), uint32(clock)
	dst = append(dst,
		digit(y/1000), digit(y/100), digit(y/10), digit(y), '-', digit(m/10), digit(m), '-', digit(d/10), digit(d), 'T',
		digit(c/36000), digit(c/3600), ':', digit(c/600%6), digit(c/60), ':', digit(c/10%6), digit(c))
	if fraction != 0 {
		dst = append(dst, '.')
	}
	for ; fraction != 0; fraction = fraction % 1e8 * 10 {
		dst = append(dst, '0'+byte(fraction/1e8))
	}
	return append(dst, 'Z')
}

func digit(n uint32) byte { return '0' + byte(n%10) }
