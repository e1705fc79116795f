// Package orders makes the workload of the demo and the benchmarks: interleaved
// order histories with late arrivals, missed deadlines and short incidents.
package orders

import (
	"bufio"
	"container/heap"
	_ "embed"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"
)

// Process is the YAML definition of the stages that the orders go through.
//
//go:embed orders.yaml
var Process string

const (
	hour = int64(time.Hour / time.Millisecond)
	// A workload of any size covers about this long, from the start of 2026.
	span = 180 * 24 * hour
)

var (
	countries = []string{"US", "DE", "GB", "FR", "JP", "BR", "IN", "CA", "IT", "ES", "NL", "AU", "MX", "SE", "PL", "KR", "CH", "NO", "NZ", "IS"}
	words     = []string{"leave", "at", "door", "gift", "wrap", "call", "before", "delivery", "fragile", "neighbour", "Zürich", "after", "six", "no", "invoice"}
)

// Write writes n events as JSON Lines, in order of arrival. The same n and seed
// always give the same bytes, so the order of the random draws must not change.
func Write(w io.Writer, n int, seed uint64) error {
	g := generator{random: rand.New(rand.NewPCG(seed, 0))}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	incidentHours := map[int64]bool{}
	for range 3 {
		incidentHours[g.random.Int64N(span/hour)] = true
	}
	meanGap := float64(span) / (float64(n) / 5)

	out := bufio.NewWriterSize(w, 1<<20)
	nextOrder := float64(start)
	var line []byte
	for written := 0; written < n; {
		if len(g.waiting) == 0 || int64(nextOrder) <= g.waiting[0].arrives {
			g.openOrder(int64(nextOrder))
			nextOrder += g.random.ExpFloat64() * meanGap
			continue
		}
		e := heap.Pop(&g.waiting).(event)
		line = g.appendEvent(line[:0], e, incidentHours[(e.at-start)/hour])
		if _, err := out.Write(line); err != nil {
			return err
		}
		written++
	}
	return out.Flush()
}

type generator struct {
	random  *rand.Rand
	waiting queue
}

// openOrder queues the whole history of an order that is placed at an instant.
func (g *generator) openOrder(at int64) {
	r := g.random
	order, amount := r.Uint64()>>16, int(math.Exp(8+r.NormFloat64()))+100
	step := func(kind string, meanHours float64) {
		at += int64(r.ExpFloat64() * meanHours * float64(hour))
		arrives := at
		if r.Float64() < 0.02 {
			arrives += r.Int64N(6 * hour)
		}
		heap.Push(&g.waiting, event{arrives, at, order, kind, amount})
	}
	step("placed", 0)
	for r.Float64() < 0.08 {
		step("payment_failed", 0.2)
	}
	if r.Float64() < 0.05 {
		step("cancelled", 5)
		return
	}
	step("paid", 0.3)
	step("packed", 8)
	if r.Float64() < 0.01 {
		return // lost in the warehouse
	}
	step("shipped", 10)
	step("delivered", 50)
	if r.Float64() < 0.04 {
		step("refunded", 100)
	}
}

func (g *generator) appendEvent(dst []byte, e event, incident bool) []byte {
	r := g.random
	at := time.UnixMilli(e.at).UTC().Format("2006-01-02T15:04:05.000Z")
	dst = fmt.Appendf(dst, `{"subject":"ord-%012x","type":%q,"at":%q,"actor":"svc-%d",`, e.order, e.kind, at, r.IntN(200))
	dst = fmt.Appendf(dst, `"key":"%08x-%04x-4%03x-a%03x-%012x","data":{`,
		r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Uint64()>>16)
	switch e.kind {
	case "placed":
		country := countries[int(float64(len(countries))*math.Pow(r.Float64(), 3))]
		dst = fmt.Appendf(dst, `"amount":%d,"country":%q,"customer":"cus-%d","sku":"SKU-%05d",`,
			e.amount, country, r.IntN(500_000), r.IntN(50_000))
		if r.Float64() < 0.1 {
			dst = fmt.Appendf(dst, `"note":"%s %s %s %d",`, g.word(), g.word(), g.word(), r.IntN(1000))
		}
	case "paid":
		dst = fmt.Appendf(dst, `"paid":%d,`, e.amount)
	case "shipped":
		dst = fmt.Appendf(dst, `"carrier":"carrier-%d","tracking":"1Z%016X",`, r.IntN(12), r.Uint64())
	}

	status, duration := 200+r.IntN(2), math.Min(math.Exp(3+0.8*r.NormFloat64()), 950)
	if e.kind == "payment_failed" {
		status = 402
	}
	if incident && r.Float64() < 0.3 {
		status, duration = 503, 1000+r.Float64()*9000
	}
	quote := ""
	if r.Float64() < 0.2 { // some producers send the status as text
		quote = `"`
	}
	return fmt.Appendf(dst, `"duration_ms":%.2f,"http":{"status":%s%d%s}}}`+"\n", duration, quote, status, quote)
}

func (g *generator) word() string { return words[g.random.IntN(len(words))] }

type event struct {
	arrives, at int64 // Unix milliseconds
	order       uint64
	kind        string
	amount      int
}

// queue is a heap of events by arrival.
type queue []event

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].arrives < q[j].arrives }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(x any)        { *q = append(*q, x.(event)) }
func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
