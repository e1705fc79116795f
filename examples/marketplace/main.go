// Marketplace shows wallets, escrow, and refunds that cannot exceed the payment.
//
//	go run ./examples/marketplace
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/daybook/daybook"
)

func main() {
	dir, err := os.MkdirTemp("", "marketplace")
	if err == nil {
		err = errors.Join(run(context.Background(), dir), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) (err error) {
	store, err := daybook.Open(ctx, dir, daybook.Options{Create: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	market, err := OpenMarket(ctx, store)
	if err != nil {
		return err
	}

	lamp := Order{ID: "ord-1", Buyer: "buyer", Seller: "seller", Price: 4000}
	sofa := Order{ID: "ord-2", Buyer: "buyer", Seller: "seller", Price: 90000}
	for _, step := range []struct {
		what string
		err  error
	}{
		{"deposit 50.00", market.Deposit(ctx, "bank-1", "buyer", 5000)},
		{"pay 40.00", market.Pay(ctx, lamp)},
		{"pay it again", market.Pay(ctx, lamp)},
		{"pay 900.00", market.Pay(ctx, sofa)},
		{"refund 10.00", market.Refund(ctx, "claim-1", lamp, 1000)},
		{"release 30.00", market.Release(ctx, lamp, 3000)},
		{"refund 30.01", market.RefundFromSeller(ctx, "claim-2", lamp, 3001)},
	} {
		if refusal, ok := errors.AsType[*daybook.Refusal](step.err); ok {
			fmt.Printf("%s: %s\n", step.what, refusal.Verdict)
		} else if step.err != nil {
			return step.err
		} else {
			fmt.Printf("%s: done\n", step.what)
		}
	}

	balances, err := market.book.Balances(ctx, "", daybook.Clocks{})
	for _, b := range balances {
		fmt.Println(b.Account, b.Balance)
	}
	return err
}
