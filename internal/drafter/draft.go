// Package drafter proposes a process from the order in which event types occur.
package drafter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/value"
)

// maxDraftStages keeps a drafted board readable.
const maxDraftStages = 24

// proposal is an event type, as a stage.
type proposal struct {
	eventType, name string
	subjects, ends  int64 // how many subjects have the type; how many have it last
	places          int64 // the sum of its places in those subjects' routes
	// with counts the subjects that also have another type, and follows those in
	// which the other came first.
	with, follows map[*proposal]int64

	ancestors   []*proposal
	final, flag bool
}

// Process proposes a YAML definition with a stage for each common event type.
//
// A stage comes after another if nearly every subject that has its type had the
// other's first. It is final if its type nearly always ends a subject, and a flag
// if it is a side step: most subjects skip it and nothing depends on it.
func (s *Survey) Process(name string) (string, error) {
	if len(s.routes) == 0 {
		return "", apierr.Errorf(api.ErrNotFound, "there are no events to draft a process from: import some first")
	}
	stages, total := s.proposals()
	arrange(stages, total)

	var b strings.Builder
	fmt.Fprintf(&b, "# Drafted from the order of event types in %d subjects.\n", total)
	if omitted := len(s.names) - len(stages); omitted > 0 {
		fmt.Fprintf(&b, "# Rarer types left out: %d.\n", omitted)
	}
	fmt.Fprintf(&b, "name: %s\nstages:\n", yamlText(name))
	for _, stage := range stages {
		stage.write(&b, total)
	}
	return b.String(), nil
}

// proposals returns the commonest types with their counts, and the number of subjects.
func (s *Survey) proposals() (stages []*proposal, total int64) {
	all := make([]proposal, len(s.names))
	for _, r := range s.routes {
		total += r.subjects
		all[r.last].ends += r.subjects
		for place, number := range r.types {
			all[number].subjects += r.subjects
			all[number].places += int64(place) * r.subjects
		}
	}
	for number := range all {
		if all[number].eventType = s.names[number]; all[number].subjects > 0 {
			stages = append(stages, &all[number])
		}
	}
	slices.SortFunc(stages, func(a, b *proposal) int {
		return cmp.Or(cmp.Compare(b.subjects, a.subjects), cmp.Compare(a.eventType, b.eventType))
	})
	stages = stages[:min(len(stages), maxDraftStages)]
	for _, stage := range stages {
		stage.with, stage.follows = map[*proposal]int64{}, map[*proposal]int64{}
	}
	var earlier []*proposal
	for _, r := range s.routes {
		earlier = earlier[:0]
		for _, number := range r.types {
			if stage := &all[number]; stage.with != nil {
				for _, other := range earlier {
					stage.follows[other] += r.subjects
					stage.with[other] += r.subjects
					other.with[stage] += r.subjects
				}
				earlier = append(earlier, stage)
			}
		}
	}
	return stages, total
}

// arrange orders, names and links the stages.
func arrange(stages []*proposal, total int64) {
	place := func(p *proposal) float64 { return float64(p.places) / float64(p.subjects) }
	slices.SortStableFunc(stages, func(a, b *proposal) int { return cmp.Compare(place(a), place(b)) })
	taken, leads := map[string]bool{}, map[*proposal]bool{}
	for i, stage := range stages {
		stage.name = uniqueName(stage.eventType, taken)
		for _, earlier := range stages[:i] {
			if 1000*stage.with[earlier] >= 995*stage.subjects && 100*stage.follows[earlier] >= 80*stage.subjects {
				stage.ancestors, leads[earlier] = append(stage.ancestors, earlier), true
			}
		}
	}
	for _, stage := range stages {
		// A final stage would hide those that come after it.
		stage.final = !leads[stage] && stage.places > 0 && 100*stage.ends >= 90*stage.subjects
		stage.flag = !stage.final && !leads[stage] && 2*stage.subjects < total && 2*stage.ends < stage.subjects
	}
	slices.SortStableFunc(stages, func(a, b *proposal) int { return cmp.Compare(a.section(), b.section()) })
}

// section puts the main line first on the board, then the endings, then the flags.
func (p *proposal) section() int {
	switch {
	case p.flag:
		return 2
	case p.final:
		return 1
	}
	return 0
}

// after returns the ancestors that no other ancestor implies.
func (p *proposal) after() []string {
	var names []string
	for _, candidate := range p.ancestors {
		if !slices.ContainsFunc(p.ancestors, func(other *proposal) bool { return slices.Contains(other.ancestors, candidate) }) {
			names = append(names, yamlText(candidate.name))
		}
	}
	return names
}

func (p *proposal) write(b *strings.Builder, total int64) {
	fmt.Fprintf(b, "  - name: %s  # %.1f%% of subjects\n", yamlText(p.name), 100*float64(p.subjects)/float64(total))
	if after := p.after(); after != nil {
		fmt.Fprintf(b, "    after: [%s]\n", strings.Join(after, ", "))
	}
	fmt.Fprintf(b, "    when: %s\n", yamlText("seen("+string(value.String(p.eventType).AppendJSON(nil))+")"))
	if p.final {
		b.WriteString("    final: true\n")
	}
	if p.flag {
		b.WriteString("    flag: true\n")
	}
}

// uniqueName makes a name such as send_fine, which needs no quotes in a shell.
func uniqueName(eventType string, taken map[string]bool) string {
	words := strings.FieldsFunc(strings.ToLower(eventType), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	base := cmp.Or(fmt.Sprintf("%.60s", strings.Join(words, "_")), "stage")
	name := base
	for n := 2; taken[name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

// yamlText quotes text unless it is surely read back as it stands.
func yamlText(text string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_()" ./-`, r)
	}
	plain := strings.IndexFunc(text, unicode.IsLetter) == 0 && !strings.ContainsFunc(text, odd) && !strings.HasSuffix(text, " ")
	if plain && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}
