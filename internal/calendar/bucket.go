package calendar

import "time"

// Unit is the width of a time bucket.
type Unit uint8

// The units. A week starts on Monday.
const (
	Minute Unit = iota
	Hour
	Day
	Week
	Month
)

var unitNames = [...]string{"minute", "hour", "day", "week", "month"}

// ParseUnit returns the unit of that name.
func ParseUnit(name string) (Unit, bool) {
	for unit, known := range unitNames {
		if name == known {
			return Unit(unit), true
		}
	}
	return 0, false
}

func (u Unit) String() string { return unitNames[u] }

// Bucket returns the bucket [start, end) of zone's calendar that holds an
// instant. An hour that happens twice is two buckets.
func (u Unit) Bucket(nanos int64, zone *time.Location) (start, end int64) {
	seconds, _ := split(nanos, nanosPerSecond)
	if zone == nil {
		zone = time.UTC
	}
	switch u {
	case Minute:
		start, end = clockBucket(seconds, 60, zone)
	case Hour:
		start, end = clockBucket(seconds, 3600, zone)
	default:
		start, end = u.dateBucket(seconds, zone)
	}
	return join(start, 0), join(end, 0)
}

func clockBucket(seconds, width int64, zone *time.Location) (start, end int64) {
	east := offset(seconds, zone)
	_, past := split(seconds+east, width)
	start = seconds - past
	end = start + width
	// A change of offset by a part of an hour cuts the bucket short.
	if offset(start, zone) != east {
		change, _ := time.Unix(seconds, 0).In(zone).ZoneBounds()
		start = change.Unix()
	}
	if offset(end-1, zone) != east {
		change, _ := time.Unix(end-1, 0).In(zone).ZoneBounds()
		end = change.Unix()
	}
	return start, end
}

func (u Unit) dateBucket(seconds int64, zone *time.Location) (start, end int64) {
	local := time.Unix(seconds, 0).In(zone)
	year, month, day := local.Date()
	months, days := 0, 1
	switch u {
	case Week:
		day, days = day-(int(local.Weekday())+6)%7, 7
	case Month:
		day, months, days = 1, 1, 0
	default:
	}
	edge := func(n int) int64 {
		return resolve(time.Date(year, month+time.Month(n*months), day+n*days, 0, 0, 0, 0, time.UTC).Unix(), zone)
	}
	start, end = edge(0), edge(1)
	if seconds >= end { // clocks went back across midnight
		return end, edge(2)
	}
	return start, end
}
