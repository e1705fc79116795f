package engine

import (
	"fmt"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/condition"
	"github.com/daybook/daybook/internal/row"
)

// checkConditions judges expect, if and require for the head's last row.
func (a *admission) checkConditions(extra *row.Extra, event row.Row) (verdict api.Verdict, detail string, err error) {
	if a.checker == nil {
		if a.checker, err = condition.New(a.definition(), a.zone); err != nil {
			return "", "", err
		}
	}
	var conditions row.Extra
	if extra != nil {
		conditions = *extra
	}
	guarded := conditions.If != "" || a.checker.Requires()
	if conditions.Expect == nil && !guarded {
		return api.Applied, "", nil
	}

	h := history{admission: a, subject: event.Subject()}
	if h.stored, err = a.durable.CountSubject(h.subject); err != nil {
		return "", "", err
	}
	h.recent = a.pendingRows(h.subject)
	if want := conditions.Expect; want != nil && *want != int64(h.Len()) {
		return api.Conflict, fmt.Sprintf("expect is %d, but the subject's count of events is %d", *want, h.Len()), nil
	}
	if !guarded {
		return api.Applied, "", nil
	}
	verdict, detail = a.checker.Check(&h, event, conditions.If, a.now.UnixNano())
	if h.err != nil {
		a.checker.Forget(h.subject)
	}
	return verdict, detail, h.err
}

// A history is a subject's events as admission sees them.
type history struct {
	admission *admission
	subject   []byte
	stored    int   // how many are durable
	recent    []int // the head's rows of those that are not yet
	err       error
}

func (h *history) Len() int { return h.stored + len(h.recent) }

func (h *history) Rows(from int) []row.Row {
	a := h.admission
	rows := make([]row.Row, 0, h.Len()-from)
	if from < h.stored {
		refs, _, err := a.durable.Subject(nil, h.subject, from)
		if err != nil {
			h.err = err // a later read that succeeds must not hide it
			return nil
		}
		for _, ref := range refs {
			rows = append(rows, a.reader.Row(ref))
		}
	}
	for _, i := range h.recent[max(from-h.stored, 0):] {
		r, _ := a.head.At(i)
		rows = append(rows, r)
	}
	return rows
}

// pendingSubjects indexes the group's rows by subject, once a condition asks.
type pendingSubjects struct {
	rows    map[string][]int
	indexed int
}

// pendingRows returns the group's rows of a subject, less the head's last, which is being judged.
func (a *admission) pendingRows(subject []byte) []int {
	p := &a.pending
	for ; p.indexed < a.head.Len()-1; p.indexed++ {
		if p.rows == nil {
			p.rows = map[string][]int{}
		}
		r, _ := a.head.At(p.indexed)
		p.rows[string(r.Subject())] = append(p.rows[string(r.Subject())], p.indexed)
	}
	return p.rows[string(subject)]
}

// forgetSubjects is for rows that are being undone. Only those that were indexed can have been in a history.
func (a *admission) forgetSubjects(from int) {
	for p := &a.pending; p.indexed > from; p.indexed-- {
		r, _ := a.head.At(p.indexed - 1)
		rows := p.rows[string(r.Subject())]
		p.rows[string(r.Subject())] = rows[:len(rows)-1]
		a.checker.Forget(r.Subject())
	}
}
