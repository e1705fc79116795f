package aggregate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unsafe"

	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// An Order is the keys of a sort. Rows without a value come last in either direction.
type Order []expr.SortKey

// ParseOrder reads a list's Sort, and gives no keys for a blank one. Its errors are api.ErrInvalid.
func ParseOrder(source string) (Order, error) {
	order, err := parseOrder(source)
	if err != nil {
		return nil, Invalid("sort", err)
	}
	return order, nil
}

func parseOrder(source string) (Order, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	return expr.ParseSort(source)
}

// Pick returns which of a row's values for the i-th key places the row: the one that sorts first.
func (o Order) Pick(i int, values []value.Value) (first value.Value) {
	for _, v := range values {
		if v = canonical(v); o.CompareKey(i, v, first) < 0 {
			first = v
		}
	}
	return first
}

// CompareKey is negative if a sorts before b under the i-th key.
func (o Order) CompareKey(i int, a, b value.Value) int {
	if o[i].Descending && a.Kind() != value.None && b.Kind() != value.None {
		a, b = b, a
	}
	return compare(a, b)
}

// compare is value.Order, but tells apart texts that spell one number, as the subjects "1.1" and "1.10" do.
func compare(a, b value.Value) int {
	order := value.Order(a, b)
	if order == 0 && a.Kind() == value.Text && b.Kind() == value.Text {
		return strings.Compare(a.Text(), b.Text())
	}
	return order
}

// A Top keeps the first items in an Order. It is for one goroutine: give each
// worker its own, and Merge them.
type Top[T any] struct {
	order   Order
	limit   int
	meter   meter
	entries []entry[T]
	full    bool // entries[limit-1] is the last that can be in the result
}

type entry[T any] struct {
	keys []value.Value
	tie  int64
	item T
}

// NewTop returns a Top of at most limit items, or of all for 0. It charges the context's budget.
func NewTop[T any](ctx context.Context, order Order, limit int) *Top[T] {
	return &Top[T]{order: order, limit: limit, meter: newMeter(ctx)}
}

func (t *Top[T]) compare(a, b entry[T]) int {
	for i := range a.keys {
		if order := t.order.CompareKey(i, a.keys[i], b.keys[i]); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.tie, b.tie)
}

// Last returns the keys and tie that an item must beat, once there are enough items to tell.
func (t *Top[T]) Last() (keys []value.Value, tie int64, ok bool) {
	if !t.full {
		return nil, 0, false
	}
	last := &t.entries[t.limit-1]
	return last.keys, last.tie, true
}

// Wants reports whether Add would keep an item, so that a costly one need not be made.
func (t *Top[T]) Wants(keys []value.Value, tie int64) bool {
	return !t.full || t.compare(entry[T]{keys: keys, tie: tie}, t.entries[t.limit-1]) < 0
}

// Add offers an item with a value from Pick for each key, which it copies. Among equal keys
// the lower tie comes first. Once the error is not nil, stop.
func (t *Top[T]) Add(keys []value.Value, tie int64, item T) error {
	if !t.Wants(keys, tie) {
		return t.meter.err
	}
	// The place of an entry that was dropped still has its keys' room.
	t.entries = slices.Grow(t.entries, 1)[:len(t.entries)+1]
	e := &t.entries[len(t.entries)-1]
	e.keys, e.tie, e.item = slices.Grow(e.keys[:0], len(keys)), tie, item
	for _, v := range keys {
		e.keys = append(e.keys, v.Clone())
	}
	t.meter.charge(e.size())
	if t.limit > 0 && len(t.entries)/2 >= t.limit {
		t.trim()
	}
	return t.meter.err
}

func (e *entry[T]) size() int {
	size := int(unsafe.Sizeof(*e))
	for _, v := range e.keys {
		size += valueSize + textSize(v)
	}
	return size
}

func (t *Top[T]) trim() {
	slices.SortFunc(t.entries, t.compare)
	if t.limit == 0 || len(t.entries) < t.limit {
		return
	}
	for i := t.limit; i < len(t.entries); i++ {
		t.meter.charge(-t.entries[i].size())
	}
	t.entries, t.full = t.entries[:t.limit], true
}

// Merge adds all of other, which must not be used again.
func (t *Top[T]) Merge(other *Top[T]) { t.entries = append(t.entries, other.entries...) }

// Items returns the result, in order.
func (t *Top[T]) Items() []T {
	t.trim()
	items := make([]T, len(t.entries))
	for i := range items {
		items[i] = t.entries[i].item
	}
	return items
}
