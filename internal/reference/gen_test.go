package reference

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestASeedFixesTheOutput(t *testing.T) {
	generate := func(seed uint64) []byte {
		g := NewGen(seed)
		return JSON([]any{g.FilterCase(30, 10), g.FoldCase(), g.Query(g.Events(10)), g.Require()})
	}
	for seed := range uint64(10) {
		if first := generate(seed); !bytes.Equal(first, generate(seed)) || bytes.Equal(first, generate(seed+1)) {
			t.Errorf("seed %d does not decide the output", seed)
		}
	}
}

func TestGeneratedEventsCanBeAppended(t *testing.T) {
	keys, balances := map[string]bool{}, map[holding]int64{}
	for _, event := range NewGen(1).Events(2000) {
		var back Event
		if err := json.Unmarshal(JSON(event), &back); err != nil || !bytes.Equal(JSON(event), JSON(back)) {
			t.Fatalf("%s came back as %s, %v", JSON(event), JSON(back), err)
		}
		if keys[event.Key] || event.Key == "" && len(event.Moves) > 0 {
			t.Fatalf("bad key in %s", JSON(event))
		}
		keys[event.Key] = event.Key != ""
		for _, move := range event.Moves {
			from := holding{move.From, move.Asset}
			balances[from] -= move.Amount
			balances[holding{move.To, move.Asset}] += move.Amount
			if balances[from] < 0 && move.From != "world/card" && move.From != "world/bank" {
				t.Fatalf("%s overdraws", JSON(event))
			}
		}
	}
}

func TestGeneratedFiltersDivideTheRows(t *testing.T) {
	const seeds, filters, rows = 30, 20, 20
	dividing := 0
	for seed := range uint64(seeds) {
		g := NewGen(seed)
		c := g.FilterCase(rows, filters)
		for _, filter := range c.Filters {
			if len(filter.Want) > 0 && len(filter.Want) < rows {
				dividing++
			}
		}
		if _, err := Stats(g.Query(c.Events), c.Events, g.Zone); err != nil {
			t.Error(err)
		}
	}
	if dividing < seeds*filters*3/4 {
		t.Errorf("only %d of %d filters match some rows but not all", dividing, seeds*filters)
	}
}

func TestGeneratedHistoriesFlipGuards(t *testing.T) {
	const seeds = 400
	counts := map[string]int{}
	for seed := range uint64(seeds) {
		g := NewGen(seed)
		c := g.FoldCase()
		c.Process.Require = g.Require()
		last := len(c.Events) - 1
		saw := map[string]bool{"conflict": len(must(Violated(c.Process, c.Events[:last], c.Events[last], c.Now, g.Zone))) > 0}
		for i, step := range c.Want.Timeline {
			deadline := step.Type == ""
			saw["left"] = saw["left"] || len(step.Left) > 0
			saw["postdated"] = saw["postdated"] || step.Postdated
			saw["deadline"] = saw["deadline"] || deadline
			saw["event on a deadline"] = saw["event on a deadline"] || deadline && step.At.Equal(c.Want.Timeline[i-1].At)
		}
		for what, happened := range saw {
			if happened {
				counts[what]++
			}
		}
	}
	t.Log(counts)
	for _, what := range []string{"conflict", "left", "postdated", "deadline", "event on a deadline"} {
		if counts[what] < seeds/20 {
			t.Errorf("%s: in only %d of %d cases", what, counts[what], seeds)
		}
	}
}
