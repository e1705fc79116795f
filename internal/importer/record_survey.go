package importer

import (
	"slices"
	"strings"

	"github.com/daybook/daybook/internal/doc"
)

// A recordSurvey finds out whether the flags fit a file's records.
type recordSurvey struct {
	naming *naming
	seen   bool
	// foreign tells that a record was not in Daybook's shape, and ownData that one was, and had data.
	foreign, ownData bool
	found            [fieldCount]bool
	unseenOmits      []string
	names            []string
	// timeColumn is a member that no field took, and that looks like a time.
	timeColumn string
	// wrapper is a member that holds a list of objects.
	wrapper string
}

func (s *recordSurvey) expect(n *naming) { s.naming, s.unseenOmits = n, slices.Clone(n.omit) }

func (s *recordSurvey) see(m *mapper, own bool) {
	s.seen, s.foreign = true, s.foreign || !own
	for f, v := range m.values {
		s.found[f] = s.found[f] || v != nil
	}
	for i := range m.members {
		member := &m.members[i]
		if len(s.names) <= maxListedColumns && !slices.Contains(s.names, string(member.name)) {
			s.names = append(s.names, string(member.name))
		}
		if s.timeColumn == "" && !own && !s.found[atField] && !member.skip && m.looksLikeTime(member) {
			s.timeColumn = string(member.name)
		}
		if s.wrapper == "" && holdsRecords(member.value) {
			s.wrapper = string(member.name)
		}
		s.unseenOmits = slices.DeleteFunc(s.unseenOmits, func(omit string) bool {
			paths := []string{omit, "data." + omit}
			if !own {
				paths = paths[:1]
			}
			whole := len(appendWithout(nil, member.name, member.value, nil))
			return fold(omit) == fold(string(member.name)) || len(appendWithout(nil, member.name, member.value, paths)) < whole
		})
	}
}

func holdsRecords(v doc.Value) bool {
	if v.Tag() != doc.Array || len(v.Items()) == 0 {
		return false
	}
	first, _ := v.Items().Next()
	return first.Tag() == doc.Nested
}

func (m *mapper) looksLikeTime(member *member) bool {
	var s stamp
	switch name := fold(string(member.name)); member.value.Tag() {
	case doc.Text:
		return s.parse(member.value.Text()) && s.plausible()
	case doc.Integer, doc.Decimal:
		n, ok := parseCount(member.value.AppendJSON(nil))
		return ok && (n.hasUnit() || m.clock.layout != nil) && slices.ContainsFunc([]string{"time", "date", "created", "ts", "epoch"}, func(part string) bool {
			return strings.HasPrefix(name, part) || strings.HasSuffix(name, part)
		})
	}
	return false
}

// missing returns the fields that the flags or the records call for, and that no record has had.
func (s *recordSurvey) missing(needsSubject bool) (missing []field) {
	for f := range fieldCount {
		needed := s.naming.named(f)
		if s.naming.flags[f] == "" && s.foreign {
			needed = f == typeField || (f == subjectField && needsSubject) || (f == atField && s.timeColumn != "")
		}
		if needed && !s.found[f] {
			missing = append(missing, f)
		}
	}
	return missing
}

// undecided reports whether a column that a flag names, which may be rare, is still to be found.
func (s *recordSurvey) undecided() bool {
	return len(s.unseenOmits) > 0 || slices.ContainsFunc(s.missing(false), s.naming.named)
}

func (s *recordSurvey) check(needsSubject bool) error {
	missing := s.missing(needsSubject)
	switch {
	case !s.seen:
		return nil
	case slices.Equal(missing, []field{atField}) && !s.naming.named(atField):
		return faultf(0, "there is no column for at: use --at %q or another, or --at - if the rows have no time; %s", s.timeColumn, listColumns(s.names))
	case len(missing) > 0 && s.wrapper != "" && s.found == [fieldCount]bool{}:
		return faultf(0, "%s; the rows may be inside %.60q: if so, import that array alone", s.naming.lacking(missing, s.names), s.wrapper)
	case len(missing) > 0:
		return faultf(0, "%s", s.naming.lacking(missing, s.names))
	case len(s.unseenOmits) > 0:
		return faultf(0, "%s", unknownOmit(s.unseenOmits[0], s.names))
	}
	return nil
}
