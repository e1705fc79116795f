package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/daybook/daybook/api"
)

// A field is one of the five things that a column can be mapped to.
type field int

const (
	subjectField field = iota
	typeField
	atField
	actorField
	keyField
	fieldCount
)

// fields holds the columns that need no flag, folded, the best first.
var fields = [fieldCount]struct {
	name    string
	columns []string
}{
	{"subject", []string{"case:concept:name", "caseid", "case", "subject"}},
	{"type", []string{"activity", "activityid", "concept:name", "type", "event"}},
	{"at", []string{"time:timestamp", "completetimestamp", "at", "timestamp", "endtime", "time"}},
	{"actor", []string{"org:resource", "resource", "actor"}},
	{"key", nil},
}

// noColumn is the flag value that leaves a field out.
const noColumn = "-"

// A naming is what the flags say about columns.
type naming struct {
	flags [fieldCount]string
	omit  []string
}

func newNaming(o *api.ImportOptions) naming {
	return naming{flags: [...]string{o.Subject, o.Type, o.At, o.Actor, o.Key}, omit: o.Omit}
}

// named reports whether a flag names the field's column.
func (n *naming) named(f field) bool { return n.flags[f] != "" && n.flags[f] != noColumn }

// A role is what a column's name qualifies it for.
type role struct {
	// ranks is 0 for the fields that it cannot fill. The highest rank gets a field.
	ranks [fieldCount]uint8
	omit  bool
}

func (n *naming) role(name string) role {
	folded := fold(name)
	r := role{omit: slices.ContainsFunc(n.omit, func(omit string) bool { return fold(omit) == folded })}
	for f := range fieldCount {
		switch flag := n.flags[f]; {
		case flag == noColumn:
		case flag == "":
			if place := slices.Index(fields[f].columns, folded); place >= 0 && !r.omit {
				r.ranks[f] = uint8(len(fields[f].columns) - place)
			}
		case flag == name:
			r.ranks[f] = 2
		case fold(flag) == folded:
			r.ranks[f] = 1
		}
	}
	return r
}

// fold drops letter case, spaces and underscores.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// lacking says that no column fills some fields, and what to do.
func (n *naming) lacking(missing []field, columns []string) string {
	var causes, absent, flags []string
	for _, f := range missing {
		if name := fields[f].name; n.named(f) {
			causes = append(causes, fmt.Sprintf("--%s names %q, but there is no such column", name, n.flags[f]))
		} else {
			absent = append(absent, name)
		}
		flags = append(flags, "--"+fields[f].name+" COLUMN")
	}
	if len(absent) > 0 {
		causes = append(causes, "there is no column for "+strings.Join(absent, " or "))
	}
	return fmt.Sprintf("%s: use %s; %s", strings.Join(causes, ", and "), strings.Join(flags, " "), listColumns(columns))
}

func unknownOmit(omit string, columns []string) string {
	return fmt.Sprintf("--omit names %q, but there is no such column; %s", omit, listColumns(columns))
}

const maxListedColumns = 100

func listColumns(columns []string) string {
	var quoted []string
	for _, name := range columns[:min(len(columns), maxListedColumns)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(columns) > maxListedColumns {
		quoted = append(quoted, "and more")
	}
	return "the columns are " + strings.Join(quoted, ", ")
}

// numberRepeats renames the second id to id_2, and so on, avoiding the names that are taken.
func numberRepeats(names []string) {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	seen := make(map[string]int, len(names))
	for i, name := range names {
		if seen[name]++; seen[name] == 1 {
			continue
		}
		for taken[name+"_"+strconv.Itoa(seen[name])] {
			seen[name]++
		}
		names[i] = name + "_" + strconv.Itoa(seen[name])
		taken[names[i]] = true
	}
}
