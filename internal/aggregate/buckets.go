package aggregate

import (
	"time"

	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/value"
)

// AppendBucket appends a value as JSON, and a time with the offset of a zone.
func AppendBucket(dst []byte, v value.Value, zone *time.Location) []byte {
	local := time.Unix(0, v.Nanos()).In(zone)
	// RFC 3339 cannot spell the offsets with seconds that cities once had.
	if _, offset := local.Zone(); v.Kind() != value.Time || offset%60 != 0 || offset == 0 {
		return v.AppendJSON(dst)
	}
	return append(local.AppendFormat(append(dst, '"'), time.RFC3339), '"')
}

// Buckets finds the starts of time buckets, quickly when times come in order.
type Buckets struct {
	Unit       calendar.Unit
	Zone       *time.Location
	start, end int64
}

// Around returns the bucket [start, end) that holds an instant.
func (b *Buckets) Around(nanos int64) (start, end int64) {
	if nanos < b.start || nanos >= b.end {
		b.start, b.end = b.Unit.Bucket(nanos, b.Zone)
	}
	return b.start, b.end
}

// Of returns the start of the bucket of a time or of text that holds one, and otherwise None.
func (b *Buckets) Of(v value.Value) value.Value {
	nanos, ok := expr.AsTime(v, b.Zone)
	if !ok {
		return value.Value{}
	}
	start, _ := b.Around(nanos)
	return value.Instant(start)
}
