package render

import (
	"strconv"
	"strings"

	"github.com/daybook/daybook/api"
)

// A SubjectTable lists subjects, one a line.
type SubjectTable struct {
	*Table
	flags Flags
}

// Subjects starts a table of subjects.
func (s *Screen) Subjects(flags Flags) *SubjectTable {
	return &SubjectTable{Table: s.Table("subject", "stage", "flags", "first id"), flags: flags}
}

// Subject adds a row.
func (t *SubjectTable) Subject(subject api.Subject) error {
	stage := Dim.Text("–")
	if len(subject.Current) > 0 {
		stage = Accent.Text(strings.Join(subject.Current, ", "))
	}
	marks := t.flags.Among(subject.Reached)
	if subject.Postdated {
		marks = append(marks, "(postdated)")
	}
	return t.Row(Name(subject.Subject), stage, Caution.Text(strings.Join(marks, ", ")), Dim.Exact(subject.ID.String()))
}

// Balances lists balances.
func (s *Screen) Balances(balances []api.Balance) {
	table := s.Table("account", "asset", "balance")
	for _, b := range balances {
		_ = table.Row(Name(b.Account), Plain.Text(b.Asset), money(strconv.FormatInt(b.Balance, 10)))
	}
	table.End()
}

// A StatementTable lists one account's moves.
type StatementTable struct{ *Table }

// Statement starts a table of moves.
func (s *Screen) Statement() StatementTable {
	return StatementTable{s.Table("id", "at", "subject", "type", "other account", "asset", "amount", "balance")}
}

// Entry adds a row.
func (t StatementTable) Entry(e api.Entry) error {
	return t.Row(Dim.Exact(e.ID.String()), t.screen.Time(e.At), Plain.Text(e.Subject), Accent.Text(e.Type), Plain.Text(e.Other),
		Plain.Text(e.Asset), money(strconv.FormatInt(e.Amount, 10)), money(e.Balance.String()))
}

// money leaves minor units ungrouped, since 1,999 would read as 1999 whole units.
func money(digits string) Span {
	if strings.HasPrefix(digits, "-") {
		return Bad.Number(digits)
	}
	return Plain.Number(digits)
}
