package query_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/daybook/daybook/internal/reference"
)

// Each path's exponents are spread in its own way, over a whole run and a short one.
func TestFloatsOfManySizes(t *testing.T) {
	t.Parallel()
	g := reference.NewGen(9)
	events := make([]reference.Event, 4300)
	for i := range events {
		number := func(sign string, exp int) json.Number {
			return json.Number(fmt.Sprintf("%s%d.%016d1e%d", sign, 1+g.IntN(9), g.Int64N(1e16), exp))
		}
		data := reference.Object{"near": number("", g.IntN(5)-2), "wild": number([]string{"", "-"}[g.IntN(2)], g.IntN(140)-70)}
		if g.IntN(3) == 0 {
			data["sparse"] = []json.Number{number("-", g.IntN(3)), "20", "0.5"}[g.IntN(9)/4]
		}
		events[i] = reference.Event{Subject: "s", Type: "t", At: g.Start, Data: data}
	}
	f := newFixture(t, time.UTC, len(events), events)
	for _, path := range []string{"near", "wild", "sparse"} {
		for _, test := range []string{"> 20", "<= 20", "== 20", "< 0.5", ">= -30", "> 1e60", "< 1e60", fmt.Sprint("== ", events[7].Data["near"])} {
			checkFilter(t, f.snapshot(t), path+" "+test, f.matching(t, path+" "+test))
		}
	}
}
