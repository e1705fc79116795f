package calendar

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func format(nanos int64) string { return string(AppendRFC3339(nil, nanos)) }

func TestRFC3339AgreesWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		nanos := (r.Int64N(18e9) - 9e9) * 1e9
		nanos += []int64{0, 5e8, r.Int64N(1e9)}[r.IntN(3)]
		if got, want := format(nanos), Time(nanos).Format(time.RFC3339Nano); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		text := Time(nanos).In(time.FixedZone("", (r.IntN(1500)-750)*60)).Format(time.RFC3339Nano)
		if got, ok := ParseRFC3339([]byte(text)); !ok || got != nanos {
			t.Fatalf("%s is read as %s", text, format(got))
		}
	}
	for _, text := range []string{
		"", "2026-03-01", "2026-02-29T00:00:00Z", "1900-02-29T00:00:00Z", "2026-12-32T00:00:00Z", "2026-13-01T00:00:00Z", "2026-03-01T24:00:00Z",
		"2026-03-01T00:00:60Z", "2026-03-01T00:00:00.Z", "2026-03-01T00:00:00", "2026-03-01T00:00+01:00", "2026-03-01T00:00:00Z ", "2026-03-01T00:00:00+24:00",
	} {
		if _, ok := ParseRFC3339([]byte(text)); ok {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestRange(t *testing.T) {
	for text, want := range map[string]bool{
		"0001-01-01T00:00:00Z": false, "1699-12-31T23:59:59.999999999Z": false, "1700-01-01T00:00:00Z": true,
		"2200-12-31T23:59:59.999999999Z": true, "2201-01-01T00:00:00Z": false, "2610-01-01T00:00:00Z": false,
	} {
		if nanos, ok := ParseRFC3339([]byte(text)); !ok || InRange(nanos) != want {
			t.Errorf("%s: read %v, in range %v", text, ok, InRange(nanos))
		}
	}
}

func TestParseTime(t *testing.T) {
	rome := zone(t, "Europe/Rome")
	now, _ := ParseInstant("2026-03-28T02:30", rome)
	for text, want := range map[string]string{
		"2026-07-01":          "2026-06-30T22:00:00Z",
		"2026-03-29 02:30":    "2026-03-29T01:30:00Z", // skipped
		"2026-10-25T02:30:00": "2026-10-25T00:30:00Z", // twice
		"2026-10-25T03:00:00": "2026-10-25T02:00:00Z",
		"-2h":                 "2026-03-27T23:30:00Z",
		"+1d":                 "2026-03-29T01:30:00Z",
		"+1w1h":               "2026-04-04T01:30:00Z",
		"+999999d":            format(math.MaxInt64),
		"-999999w":            format(math.MinInt64),
	} {
		if got, err := ParseTime(text, rome, now); err != nil || format(got) != want {
			t.Errorf("%s is %s, want %s: %v", text, format(got), want, err)
		}
	}
	for _, text := range []string{"", "+", "2h", "+1.5.5d", "+.d", "+d", "+1d-1h", "+1d5", "+99999999999d", "03/01/2026", "2026-03-01T"} {
		if _, err := ParseTime(text, rome, now); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
	if _, err := LoadZone("Local"); err == nil {
		t.Error("Local is accepted")
	}
}

func TestFractionsOfDaysAreExact(t *testing.T) {
	for text, want := range map[string]string{"1.5d": "1d12h", ".25d": "6h", "-0.1d": "-2h24m", "1.5w": "10d12h", "1h0.5d1.5d30m": "1d25h30m", "2.0d": "2d"} {
		if d, err := ParseDuration(text); err != nil || d.String() != want {
			t.Errorf("%s is %v, want %s: %v", text, d, want, err)
		}
	}
}

func TestDurationRoundTrips(t *testing.T) {
	for _, text := range []string{"0s", "48h", "1h30m", "90d", "-2d12h", "1m10s", "10m"} {
		if d, err := ParseDuration(text); err != nil || d.String() != text {
			t.Errorf("%s comes back as %s: %v", text, d, err)
		}
	}
}

func TestBucketsTileTime(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/Rome", "America/Sao_Paulo", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"} {
		z := zone(t, name)
		for unit := Hour; unit <= Month; unit++ {
			from, _ := ParseInstant("2010-03-01", z) // a Monday
			for start := from; start < from+int64(700*24*time.Hour); {
				first, end := unit.Bucket(start, z)
				if again, same := unit.Bucket(end-1, z); first != start || again != start || same != end {
					t.Fatalf("%s, %s: the bucket at %s is [%s, %s), then from %s", name, unit, format(start), format(first), format(end), format(again))
				}
				start = end
			}
		}
	}
	start, end := Day.Bucket(time.Date(2026, 3, 29, 12, 0, 0, 0, time.UTC).UnixNano(), zone(t, "Europe/Rome"))
	if format(start) != "2026-03-28T23:00:00Z" || time.Duration(end-start) != 23*time.Hour {
		t.Errorf("the short day is [%s, %s)", format(start), format(end))
	}
}
