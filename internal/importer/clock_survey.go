package importer

import (
	"math/bits"
	"regexp"
	"strings"
)

// ambiguity offers a --time-format for each way to read a date.
func ambiguity(text []byte, orders order) string {
	var s stamp
	s.parse(text)
	year, separator := "%Y", string(s.form.separator)
	if s.form.shortYear {
		year = "%y"
	}
	parts := []string{"%H", "%M", "%S", "%f"}
	clock := regexp.MustCompile(`(?i)[+-]\d\d:?\d\d$|[ap]m|\d+`).ReplaceAllStringFunc(string(text[s.dateEnd:]), func(part string) string {
		switch {
		case part[0] == '+' || part[0] == '-':
			return "%z"
		case !isDigit(part[0]):
			return "%p"
		case len(parts) > 0:
			part, parts = parts[0], parts[1:]
		}
		return part
	})
	if strings.Contains(clock, "%p") {
		clock = strings.Replace(clock, "%H", "%I", 1)
	}
	var readings, flags []string
	for i, date := range [...][]string{{"%d", "%m", year}, {"%m", "%d", year}, {year, "%m", "%d"}} {
		if orders&eachOrder[i] != 0 {
			readings = append(readings, [...]string{"day-first", "month-first", "year-first"}[i])
			flags = append(flags, "--time-format '"+strings.Join(date, separator)+clock+"'")
		}
	}
	return "may be " + strings.Join(readings, " or ") + ": say which with " + strings.Join(flags, " or ")
}

// A timeSurvey finds the order of the dates in the at column.
type timeSurvey struct {
	told    bool // by --time-format
	like    stamp
	sawOpen bool
	orders  order
	// narrowed is the last date that ruled out an order, and clash one that ruled out the rest.
	narrowed, clash example
	// unsure holds, for each set of orders, the first date on which they disagree.
	unsure [anyOrder + 1]example
	counts countSurvey
}

type example struct {
	text string
	line int64
}

func (t *timeSurvey) see(c *clock, text []byte, line func() int64) {
	if t.told {
		return
	}
	var s stamp
	if !s.parse(text) || !s.plausible() {
		t.counts.see(c, text, line)
		return
	}
	if t.like.orders == 0 {
		t.like = stamp{form: s.form, orders: s.orders}
	}
	if !s.form.open() || t.clash.line > 0 {
		return
	}
	t.sawOpen = true
	switch left := t.orders & s.orders; {
	case left == 0:
		t.clash = example{string(text), line()}
	case left != t.orders:
		t.orders, t.narrowed = left, example{string(text), line()}
	}
	for set := range anyOrder + 1 {
		if bits.OnesCount8(uint8(set)) > 1 && set&t.orders == set && t.unsure[set].line == 0 {
			if _, agreed := s.midnight(set); !agreed {
				t.unsure[set] = example{string(text), line()}
			}
		}
	}
}

// undecided holds even when one order is left, since any later row may contradict it.
func (t *timeSurvey) undecided() bool {
	return t.clash.line == 0 && (t.sawOpen || t.like.orders == 0 && t.counts.undecided())
}

func (t *timeSurvey) decide(c *clock) error {
	if t.told {
		return nil
	}
	if t.clash.line > 0 {
		return faultf(t.clash.line, "%q has its day and month in another order than %q on line %d: say which is right with --time-format",
			t.clash.text, t.narrowed.text, t.narrowed.line)
	}
	if first := t.unsure[t.orders]; first.line > 0 {
		return faultf(first.line, "%q, like the rest of its column, %s", first.text, ambiguity([]byte(first.text), t.orders))
	}
	if c.orders, c.like = t.orders, t.like; t.like.orders != 0 {
		return nil // a doubtful number among dates is only a bad row
	}
	return t.counts.decide(c)
}
