package daybook_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/daybook/daybook"
)

func Example() {
	dir, err := os.MkdirTemp("", "daybook")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	ctx := context.Background()
	store, err := daybook.Open(ctx, dir, daybook.Options{Create: true})
	check(err)
	defer func() { check(store.Close()) }()
	orders, err := store.Create(ctx, "orders", daybook.Settings{})
	check(err)

	_, err = orders.SetProcess(ctx, `
stages:
  - name: placed
    when: seen("placed")
  - name: paid
    after: [placed]
    when: sum(paid) >= amount
  - name: unpaid
    when: elapsed(opened(), 3d) and not reached("paid")
    flag: true`)
	check(err)

	monday := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	placed := daybook.Event{Subject: "ord-1", Type: "placed", At: monday, Key: "a1", Data: []byte(`{"amount":1999}`)}
	for range 2 { // the second time is a retry
		results, err := orders.Append(ctx, placed)
		check(err)
		fmt.Println(results[0].Verdict)
	}

	for event, err := range orders.Events(ctx, daybook.Query{Where: "amount > 1000"}) {
		check(err)
		fmt.Println(event.Subject, string(event.Data))
	}

	// Nothing is written as time passes: the stages follow from the instant that is asked about.
	for _, days := range []int{1, 5} {
		story, err := orders.Show(ctx, "ord-1", daybook.Clocks{Now: monday.AddDate(0, 0, days)})
		check(err)
		fmt.Println("day", days, story.Reached)
	}
	// Output:
	// applied
	// replayed
	// ord-1 {"amount":1999}
	// day 1 [placed]
	// day 5 [placed unpaid]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
