package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxDays is well over the span of all instants, and far from any overflow.
const maxDays = 1_000_000

// Duration is calendar days, added first, and an exact remainder.
type Duration struct {
	Days  int
	Exact time.Duration
}

// ParseDuration reads a Go duration that may also have days (d) and weeks (w):
// "90d", "1w2d12h", "-2h". What is left after the whole days is exact, so "1.5d" is "1d12h".
func ParseDuration(text string) (Duration, error) {
	rest, negative := strings.CutPrefix(text, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	if rest == "" || strings.ContainsAny(rest, "+-") {
		return Duration{}, notDuration(text)
	}
	var d Duration
	exact := ""
	for {
		unit := strings.IndexAny(rest, "dw")
		if unit < 0 {
			break
		}
		start := len(strings.TrimRight(rest[:unit], "0123456789."))
		days, remainder, ok := parseDays(rest[start:unit], rest[unit])
		if !ok || d.Days > maxDays {
			return Duration{}, notDuration(text)
		}
		if d.Days += days; remainder > 0 {
			exact = remainder.String() + exact
		}
		exact, rest = exact+rest[:start], rest[unit+1:]
	}
	if exact += rest; exact != "" {
		var err error
		if d.Exact, err = time.ParseDuration(exact); err != nil {
			return Duration{}, notDuration(text)
		}
	}
	if negative {
		d = d.Negate()
	}
	return d, nil
}

// parseDays splits a decimal count of days or weeks into whole days and the rest.
func parseDays(count string, unit byte) (days int, remainder time.Duration, ok bool) {
	// The count is read as hours, which stand for days: time has no longer unit, and this one is exact.
	hours, err := time.ParseDuration(count + "h")
	if err != nil || hours > maxDays*time.Hour {
		return 0, 0, false
	}
	days, remainder = int(hours/time.Hour), hours%time.Hour
	if unit == 'w' {
		days, remainder = 7*days+int(7*remainder/time.Hour), 7*remainder%time.Hour
	}
	return days, 24 * remainder, true
}

func notDuration(text string) error {
	return fmt.Errorf("%q is not a duration: write one like 90s, 15m, 1h30m, 3d or 2w", text)
}

// Negate returns the duration of the same length in the other direction.
func (d Duration) Negate() Duration { return Duration{-d.Days, -d.Exact} }

// AddTo returns the instant d after nanos. Days keep the time of day in zone.
func (d Duration) AddTo(nanos int64, zone *time.Location) int64 {
	if d.Days != 0 {
		seconds, fraction := split(nanos, nanosPerSecond)
		wall := seconds + offset(seconds, zone) + int64(d.Days)*secondsPerDay
		nanos = join(resolve(wall, zone), fraction)
	}
	return saturatingAdd(nanos, int64(d.Exact))
}

// Nominal returns the length of d when every day has 24 hours.
func (d Duration) Nominal() time.Duration { return time.Duration(d.AddTo(0, time.UTC)) }

// String returns d as ParseDuration reads it.
func (d Duration) String() string {
	if d.Days < 0 {
		return "-" + d.Negate().String()
	}
	exact := d.Exact.String()
	if strings.HasSuffix(exact, "m0s") {
		exact = strings.TrimSuffix(exact, "0s")
	}
	if strings.HasSuffix(exact, "h0m") {
		exact = strings.TrimSuffix(exact, "0m")
	}
	switch {
	case d.Days == 0:
		return exact
	case d.Exact == 0:
		return strconv.Itoa(d.Days) + "d"
	}
	return strconv.Itoa(d.Days) + "d" + exact
}
