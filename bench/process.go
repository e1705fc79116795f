package main

import (
	"fmt"
	"slices"
	"strings"
)

// A process is a definition, and SQL that gives the same stages on its workload.
type process struct {
	definition string
	// facts are aggregates over one subject's events.
	facts []string
	// Each stage that is neither final nor a flag comes after the one before.
	stages []stage
}

type stage struct {
	name string
	// when is a condition on the facts and on $1, the time in Unix microseconds.
	when        string
	final, flag bool
}

func seen(eventType string) string {
	return fmt.Sprintf("max(CASE WHEN type = '%s' THEN 1 ELSE 0 END) AS %[1]s", eventType)
}

func (s stage) inChain() bool { return !s.final && !s.flag }

func (p *process) reached(i int) string {
	own := "coalesce(" + p.stages[i].when + ", false)"
	if i == 0 || !p.stages[i].inChain() {
		return own
	}
	return p.reached(i-1) + " AND " + own
}

func (p *process) current(i int) string {
	if p.stages[i].flag {
		return "false"
	}
	condition := p.reached(i)
	for j, other := range p.stages {
		if p.stages[i].inChain() && (other.final || j == i+1 && other.inChain()) {
			condition += " AND NOT coalesce(" + other.when + ", false)"
		}
	}
	return condition
}

func (p *process) subjectsSQL() string {
	return "(SELECT subject, min(id) AS first_id, " + strings.Join(p.facts, ", ") + " FROM events GROUP BY subject) AS subjects"
}

// boardSQL gives one row: the subjects, then each stage's current and reached.
func (p *process) boardSQL() string {
	counts := []string{"count(*)"}
	for i := range p.stages {
		counts = append(counts, "count(CASE WHEN "+p.current(i)+" THEN 1 END)", "count(CASE WHEN "+p.reached(i)+" THEN 1 END)")
	}
	return "SELECT " + strings.Join(counts, ", ") + " FROM " + p.subjectsSQL()
}

func (p *process) oldestSQL(name string) string {
	i := slices.IndexFunc(p.stages, func(s stage) bool { return s.name == name })
	return "SELECT subject FROM " + p.subjectsSQL() + " WHERE " + p.current(i) + " ORDER BY first_id LIMIT 100"
}
