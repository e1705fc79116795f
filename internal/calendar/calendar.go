// Package calendar reads, writes and adds times. An instant is Unix
// nanoseconds; results beyond int64 saturate rather than overflow.
package calendar

import (
	"fmt"
	"math"
	"time"
	_ "time/tzdata" // a book's zone must load on a machine without a zone database
)

const (
	nanosPerSecond = int64(time.Second)
	secondsPerDay  = 24 * 60 * 60
)

// Min and Max are the first and last instants of the years 1700 to 2200.
const (
	Min int64 = -8520336000 * nanosPerSecond
	Max int64 = 7289654400*nanosPerSecond - 1
)

// InRange reports whether an event may claim this instant.
func InRange(nanos int64) bool { return Min <= nanos && nanos <= Max }

// LoadZone returns the IANA zone of that name; "" is UTC. "Local" is refused,
// because it would give a book other answers on another machine.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("unknown time zone %q: use a name such as UTC or Europe/Rome", name)
	}
	return zone, nil
}

// Nanos returns t as an instant.
func Nanos(t time.Time) int64 { return join(t.Unix(), int64(t.Nanosecond())) }

// Time returns an instant as a time in UTC.
func Time(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// InZone returns the instant at which clocks in zone show what wall shows in
// UTC. A time that happens twice is the earlier; a skipped one moves forward.
func InZone(wall time.Time, zone *time.Location) int64 {
	return join(resolve(wall.Unix(), zone), int64(wall.Nanosecond()))
}

// resolve is InZone in seconds.
func resolve(wall int64, zone *time.Location) int64 {
	before := offset(wall-secondsPerDay, zone)
	after := offset(wall-before, zone)
	if after != before && offset(wall-after, zone) == after {
		return wall - after
	}
	return wall - before
}

func offset(seconds int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return 0
	}
	_, east := time.Unix(seconds, 0).In(zone).Zone()
	return int64(east)
}

// split divides n, rounding down, so that the remainder is never negative.
func split(n, unit int64) (quotient, remainder int64) {
	quotient, remainder = n/unit, n%unit
	if remainder < 0 {
		return quotient - 1, remainder + unit
	}
	return quotient, remainder
}

func join(seconds, nanos int64) int64 {
	switch {
	case seconds > math.MaxInt64/nanosPerSecond:
		return math.MaxInt64
	case seconds < math.MinInt64/nanosPerSecond:
		return math.MinInt64
	}
	return saturatingAdd(seconds*nanosPerSecond, nanos)
}

func saturatingAdd(a, b int64) int64 {
	sum := a + b
	switch {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	}
	return sum
}
