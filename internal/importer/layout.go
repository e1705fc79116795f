package importer

import (
	"strings"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/calendar"
)

// A layout is a strftime format, put in the terms of package time, which unlike
// the strftime libraries refuses the 31st of February.
type layout struct {
	source string
	// variants are tried in turn, on the text in upper case.
	variants []string
	// epoch is set in place of variants, for times that are numbers.
	epoch            epoch
	hasEast, hasName bool
	order            order
}

// The directives. Those without padding also take numbers that have it.
var directives = [128]string{
	'Y': "2006", 'y': "06", 'm': "1", 'd': "2", 'e': "_2", 'j': "002", 'b': "Jan", 'h': "Jan", 'B': "January",
	'a': "Mon", 'A': "Monday", 'H': "15", 'k': "15", 'I': "3", 'l': "3", 'M': "4", 'S': "5", 'p': "PM", 'P': "PM",
	'f': "999999999", 'N': "999999999", 'L': "999999999", 'z': "Z07:00", 'Z': "MST", '%': "%",
}

func newLayout(source string) (*layout, error) {
	l := &layout{source: source, epoch: epochs[source], order: anyOrder}
	if l.epoch != nil {
		return l, nil
	}
	refuse := func(cause string) (*layout, error) {
		return nil, apierr.Errorf(api.ErrInvalid, "--time-format %q %s: write one like '%%d/%%m/%%Y %%H:%%M:%%S', or one of %s", source, cause, epochNames)
	}
	rest := strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%:z", "%z", "%-", "%").Replace(source)
	var out, used string
	for {
		literal, after, found := strings.Cut(rest, "%")
		if strings.ContainsAny(literal, "0123456789") {
			return refuse("has digits where directives belong")
		}
		if out += strings.ToUpper(literal); !found {
			break
		}
		if after == "" || after[0] >= 128 || directives[after[0]] == "" {
			return refuse("has a directive that is not supported, at %" + after)
		}
		part := directives[after[0]]
		if part == "2" && strings.HasSuffix(out, "_") {
			part = "02" // _2 is a directive of its own
		}
		out, used, rest = out+part, used+after[:1], after[1:]
	}
	year, month, day := strings.IndexAny(used, "Yy"), strings.IndexAny(used, "mbhBj"), strings.IndexAny(used, "dej")
	switch {
	case min(year, month, day) < 0:
		return refuse("lacks a year, a month or a day")
	case strings.ContainsAny(used, "Il") && !strings.ContainsAny(used, "pP"):
		return refuse("has a 12-hour clock without %p")
	case year < min(month, day):
		l.order = yearFirst
	case day < month:
		l.order = dayFirst
	default:
		l.order = monthFirst
	}
	l.hasEast, l.hasName = strings.Contains(used, "z"), strings.Contains(used, "Z")
	if l.variants = []string{out}; l.hasEast {
		l.variants = append(l.variants, strings.Replace(out, "Z07:00", "Z0700", 1), strings.Replace(out, "Z07:00", "Z07", 1))
	}
	return l, nil
}

// read reports whether the text has the layout and, if so, its instant or what else is wrong.
func (l *layout) read(text []byte, c *clock) (nanos int64, problem string, ok bool) {
	if l.epoch != nil {
		n, ok := parseCount(text)
		return l.epoch(n, c.zone), "", ok
	}
	upper := strings.ToUpper(string(text))
	for _, variant := range l.variants {
		t, err := time.ParseInLocation(variant, upper, time.UTC)
		if err != nil {
			continue
		}
		name, _ := t.Zone()
		switch {
		case l.hasEast || (l.hasName && isUTC([]byte(name))) || strings.HasSuffix(variant, "Z"):
			return calendar.Nanos(t), "", true
		case l.hasName:
			nanos, problem = c.inNamedZone(t.UTC(), name)
			return nanos, problem, true
		}
		return calendar.InZone(t, c.zone), "", true
	}
	return 0, "", false
}
