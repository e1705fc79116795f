package shop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/daybook/daybook/api"
)

const (
	// A slot has at most one order.
	slotLength = 10 * time.Second
	// No order has an event later than longestOrder after its first.
	longestOrder = 30 * 24 * time.Hour
)

func slotAt(t time.Time) int64 { return t.UnixMilli() / slotLength.Milliseconds() }

// A plan is one order's events, as far as they have been drawn.
type plan struct {
	*rand.Rand
	subject string
	amount  int64
	at      time.Time
	events  []api.Event
}

// order returns the events of a slot's order, if it has one.
func order(slot int64) []api.Event {
	p := &plan{Rand: rand.New(rand.NewPCG(uint64(slot), uint64(slot)*0x9e3779b97f4a7c15)), at: time.UnixMilli(slot * slotLength.Milliseconds())}
	// Trade peaks in the afternoon.
	if hour := float64(p.at.Unix()%86400) / 3600; p.Float64() > 0.6+0.3*math.Cos((hour-14)*math.Pi/12) {
		return nil
	}
	p.subject, p.amount = fmt.Sprintf("ord-%08d", slot%1e8), int64(math.Exp(8.2+0.8*p.NormFloat64()))+300
	escrow := "escrow/" + p.subject
	p.add("placed", "storefront", time.Second, fmt.Sprintf(`"amount":%d,"country":%q,"customer":"cus-%d","items":%d`,
		p.amount, p.pick("DE", "FR", "NL", "IT", "ES", "PL", "SE", "IE"), p.IntN(40_000), 1+p.IntN(4)))
	switch luck := p.Float64(); {
	case luck < 0.04:
		p.add("cancelled", "storefront", 3*time.Hour, fmt.Sprintf(`"reason":%q`, p.pick("changed mind", "found it cheaper", "wrong address")))
		return p.events
	case luck < 0.1:
		p.add("payment_failed", "payments", 10*time.Second, fmt.Sprintf(`"reason":%q`, p.pick("insufficient funds", "card expired")))
		p.wait(time.Hour)
	}
	p.add("paid", "payments", 15*time.Second, fmt.Sprintf(`"paid":%d,"method":%q`, p.amount, p.pick("card", "wallet", "transfer")))
	p.move("world/customers", escrow)
	p.add("packed", "warehouse", 3*time.Hour, fmt.Sprintf(`"warehouse":%q`, p.pick("Leipzig", "Lyon", "Poznań")))
	if p.Float64() < 0.01 {
		p.wait(48 * time.Hour) // mislaid
	}
	p.add("shipped", "warehouse", 4*time.Hour, fmt.Sprintf(`"carrier":%q,"tracking":"%012d"`, p.pick("road", "rail", "air"), p.Int64N(1e12)))
	p.at = p.at.Add(8 * time.Hour)
	p.add("delivered", "carrier", 16*time.Hour, fmt.Sprintf(`"left_with":%q`, p.pick("customer", "locker", "neighbour")))
	p.move(escrow, "shop/sales")
	if p.Float64() < 0.04 {
		p.add("refunded", "support", 24*time.Hour, fmt.Sprintf(`"refunded":%d`, p.amount))
		p.move("shop/sales", "world/customers")
	}
	return p.events
}

// wait lets a random time pass. Its cap keeps every order within longestOrder.
func (p *plan) wait(mean time.Duration) {
	p.at = p.at.Add(time.Duration(min(p.ExpFloat64(), 7)*float64(mean)).Truncate(time.Millisecond) + time.Millisecond)
}

func (p *plan) add(kind, actor string, mean time.Duration, data string) {
	p.wait(mean)
	p.events = append(p.events, api.Event{
		Subject: p.subject, Type: kind, Actor: actor, At: p.at, Key: KeyPrefix + p.subject + "/" + kind, Data: []byte("{" + data + "}"),
	})
}

// move gives the latest event a move of the order's amount.
func (p *plan) move(from, to string) {
	p.events[len(p.events)-1].Moves = []api.Move{{From: from, To: to, Asset: "EUR", Amount: p.amount}}
}

// pick favours the earlier choices.
func (p *plan) pick(choices ...string) string {
	return choices[min(p.IntN(len(choices)), p.IntN(len(choices)))]
}
