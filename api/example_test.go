package api_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/daybook/daybook/api"
)

// An event's JSON is what the command and the server take.
func ExampleEvent() {
	line, err := json.Marshal(api.Event{
		Subject: "ord-17", Type: "paid", Key: "pay-881",
		Moves: []api.Move{{From: "world/card", To: "escrow/ord-17", Asset: "EUR", Amount: 1999}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(line))
	// Output:
	// {"subject":"ord-17","type":"paid","key":"pay-881","moves":[{"from":"world/card","to":"escrow/ord-17","asset":"EUR","amount":1999}]}
}

func ExampleVerdict_OK() {
	for _, verdict := range []api.Verdict{api.Applied, api.Replayed, api.KeyReused} {
		fmt.Println(verdict, verdict.OK())
	}
	// Output:
	// applied true
	// replayed true
	// key_reused false
}
