package reference

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// duration keeps calendar days apart from exact time.
type duration struct {
	days  int
	exact time.Duration
}

const durationPart = `([0-9]+(?:\.[0-9]+)?)(ns|us|µs|ms|s|m|h|d|w)`

var durationParts = regexp.MustCompile(durationPart)

// parseDuration reads a token that the lexer found to be a run of parts.
func parseDuration(text string) (duration, error) {
	var d duration
	for _, part := range durationParts.FindAllStringSubmatch(text, -1) {
		if daysEach := map[string]int{"d": 1, "w": 7}[part[2]]; daysEach > 0 {
			count, err := strconv.Atoi(part[1])
			if err != nil {
				return d, fmt.Errorf("duration %s: %w", text, err)
			}
			d.days += count * daysEach
			continue
		}
		exact, err := time.ParseDuration(part[0])
		if err != nil {
			return d, err
		}
		d.exact += exact
	}
	if strings.HasPrefix(text, "-") {
		return duration{-d.days, -d.exact}, nil
	}
	return d, nil
}

func (d duration) after(anchor time.Time, zone *time.Location) time.Time {
	if d.days != 0 {
		anchor = fromWall(toWall(anchor, zone).AddDate(0, 0, d.days), zone)
	}
	return anchor.Add(d.exact)
}

func (d duration) seconds() *big.Rat {
	seconds := big.NewRat(int64(d.exact), 1e9)
	return seconds.Add(seconds, big.NewRat(int64(d.days)*86400, 1))
}

func unixSeconds(t time.Time) *big.Rat {
	seconds := big.NewRat(int64(t.Nanosecond()), 1e9)
	return seconds.Add(seconds, big.NewRat(t.Unix(), 1))
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// toWall gives the reading of the zone's clocks, labelled as UTC.
func toWall(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(offset(t, zone))
}

// fromWall undoes toWall. Preferring the offset from before a change of the
// clocks picks the earlier of a repeated time, and moves a skipped one forward.
func fromWall(wall time.Time, zone *time.Location) time.Time {
	byOld := wall.Add(-offset(wall.Add(-day), zone))
	byNew := wall.Add(-offset(wall.Add(day), zone))
	if !toWall(byOld, zone).Equal(wall) && toWall(byNew, zone).Equal(wall) {
		return byNew
	}
	return byOld
}

// asInstant accepts instants and text that holds a time.
func asInstant(value any, zone *time.Location) (time.Time, bool) {
	if instant, ok := value.(time.Time); ok {
		return instant, true
	}
	text, _ := value.(string)
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		return instant.UTC(), true
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, text); err == nil {
			return fromWall(wall, zone), true
		}
	}
	return time.Time{}, false
}

// bucket gives the start of the minute, hour, day, week or month that holds t.
// Weeks start on Monday, and an hour that happens twice is two buckets.
func bucket(unit string, t time.Time, zone *time.Location) time.Time {
	wall := toWall(t, zone)
	midnight := wall.Truncate(day)
	switch unit {
	case "minute":
		return t.Add(wall.Truncate(time.Minute).Sub(wall)).UTC()
	case "hour":
		return t.Add(wall.Truncate(time.Hour).Sub(wall)).UTC()
	case "week":
		midnight = midnight.AddDate(0, 0, -(int(wall.Weekday())+6)%7)
	case "month":
		midnight = midnight.AddDate(0, 0, 1-wall.Day())
	}
	return fromWall(midnight, zone)
}
