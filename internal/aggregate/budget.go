package aggregate

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/value"
)

const valueSize = int(unsafe.Sizeof(value.Value{}))

type budgetKey struct{}

type budget struct {
	limit int64
	used  atomic.Int64
}

// WithBudget returns a context for one query, whose groups, distinct values and
// sorted rows may take about so many bytes before it fails with api.ErrTooLarge.
func WithBudget(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, budgetKey{}, &budget{limit: bytes})
}

// Afford fails if a query that holds so many bytes is past its budget. The advice says how to need less.
func Afford(ctx context.Context, bytes int, advice string) error {
	if b, ok := ctx.Value(budgetKey{}).(*budget); ok && int64(bytes) > b.limit {
		return b.exceeded(advice)
	}
	return nil
}

func (b *budget) exceeded(advice string) error {
	return apierr.Errorf(api.ErrTooLarge, "the query needs more than its %d bytes of memory: %s", b.limit, advice)
}

// allows reports whether so many bytes are left. The nil budget has no end.
func (b *budget) allows(bytes int) bool { return b == nil || b.used.Load()+int64(bytes) <= b.limit }

// A meter is one goroutine's account with a budget, if there is one.
type meter struct {
	budget        *budget
	pending, paid int64
	err           error
}

func newMeter(ctx context.Context) meter {
	b, _ := ctx.Value(budgetKey{}).(*budget)
	return meter{budget: b}
}

// charge settles only now and then, so that workers seldom share a cache line.
func (m *meter) charge(bytes int) {
	if m.pending += int64(bytes); m.pending < 16<<10 || m.budget == nil {
		return
	}
	if m.budget.used.Add(m.pending) > m.budget.limit && m.err == nil {
		m.err = m.budget.exceeded("narrow the filter, group by less, or give a sort a limit")
	}
	m.paid, m.pending = m.paid+m.pending, 0
}

func (m *meter) release() {
	if m.budget != nil {
		m.budget.used.Add(-m.paid)
	}
	m.paid, m.pending = 0, 0
}
