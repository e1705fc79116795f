package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

type unit int

const (
	seconds unit = iota
	perSecond
	byteCount
	multiple
)

// advantage is how many times as good ours is as theirs.
func (u unit) advantage(ours, theirs float64) float64 {
	if u == perSecond {
		return ours / theirs
	}
	return theirs / ours
}

func (u unit) format(v float64) string {
	switch u {
	case seconds:
		return scaled(v*1e9, " ns", " µs", " ms", " s")
	case perSecond:
		return quantity(v) + "/s"
	case byteCount:
		return scaled(v, " B", " kB", " MB", " GB")
	default:
		return scaled(v, "×")
	}
}

func quantity(v float64) string { return scaled(v, "", "k", "M") }

// scaled writes three digits and the suffix for their power of a thousand.
func scaled(v float64, suffixes ...string) string {
	for len(suffixes) > 1 && math.Abs(v) >= 999.5 {
		v, suffixes = v/1000, suffixes[1:]
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + suffixes[0]
}

// A table prints each row as soon as it is measured.
type table struct {
	out   io.Writer
	title string
	// columns names the entrants that have one. Others appear beside their ratio.
	columns []string
	started bool
}

// runTrials runs those of the trials that the flags choose.
func (t *table) runTrials(c *config, trials []trial) error {
	for _, tr := range trials {
		if !slices.ContainsFunc(tr.metrics, func(m metric) bool { return c.wantsRow(m.name) }) {
			continue
		}
		all, err := tr.run(c.rounds)
		if err != nil {
			return fmt.Errorf("%s: %w", tr.metrics[0].name, err)
		}
		for i, m := range tr.metrics {
			t.addRow(m, i, all)
		}
	}
	return nil
}

func (t *table) addRow(m metric, index int, all []*series) {
	if !t.started {
		t.started = true
		header := slices.Concat([]string{"work"}, t.columns, []string{"to the best peer", "to the target's peer", "target", "verdict"})
		fmt.Fprintf(t.out, "\n### %s\n\n", t.title)
		t.print(header)
		t.print(slices.Repeat([]string{"---"}, len(header)))
	}
	ours, peers := all[0], all[1:]
	cells := []string{m.name}
	for _, name := range t.columns {
		cells = append(cells, figure(named(all, name), m.unit, index))
	}

	var toBest, toNamed, goal, verdict string
	if peer := named(peers, m.target.peer); peer != nil {
		toNamed = ratio(ours, peer, m.unit, index)
		if !slices.Contains(t.columns, peer.name) {
			toNamed += " at " + figure(peer, m.unit, index)
		}
		verdict = met(m.unit.advantage(ours.median(index), peer.median(index)) >= m.target.times)
	}
	if m.target.peer != "" {
		goal = multiple.format(m.target.times) + " " + m.target.peer
	} else if m.target.limit > 0 {
		goal = "at most " + m.unit.format(m.target.limit)
		verdict = met(ours.median(index) <= m.target.limit)
	}
	// An even spread of latencies is no merit in a slower database, so multiples are not ranked.
	if best := bestPeer(peers, m.unit, index); best != nil && m.unit != multiple {
		toBest = ratio(ours, best, m.unit, index)
		if m.unit.advantage(ours.median(index), best.median(index)) < 1 {
			verdict = "**behind**"
		}
	}
	t.print(append(cells, toBest, toNamed, goal, verdict))
}

func (t *table) print(cells []string) { fmt.Fprintf(t.out, "| %s |\n", strings.Join(cells, " | ")) }

func named(all []*series, name string) *series {
	if i := slices.IndexFunc(all, func(s *series) bool { return s.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "short"
}

// figure gives the median, and half the range of the rounds as a share of it.
func figure(s *series, u unit, index int) string {
	if s == nil {
		return ""
	}
	text, values := u.format(s.median(index)), s.values(index)
	if s.samples[0].gaveUp {
		return "over " + text
	}
	if len(values) > 1 {
		text += fmt.Sprintf(" ±%.0f%%", 50*(slices.Max(values)-slices.Min(values))/s.median(index))
	}
	if note := s.samples[len(s.samples)-1].note; note != "" && index == 0 {
		text += " (" + note + ")"
	}
	return text
}

// ratio compares the medians, and gives the range of the rounds' own ratios.
func ratio(ours, peer *series, u unit, index int) string {
	text := "**" + multiple.format(u.advantage(ours.median(index), peer.median(index))) + "**"
	if peer.samples[0].gaveUp {
		text = "over " + text
	}
	var ratios []float64
	theirs := peer.values(index)
	for round, v := range ours.values(index) {
		ratios = append(ratios, u.advantage(v, theirs[min(round, len(theirs)-1)]))
	}
	if len(ratios) > 1 {
		text += fmt.Sprintf(" (%s–%s)", scaled(slices.Min(ratios), ""), scaled(slices.Max(ratios), ""))
	}
	return text + " " + peer.name
}
