// Command holds is a worker that gives back the money of holds that have expired.
//
//	daybook create holds
//	daybook process set holds examples/holds/holds.yaml
//	daybook serve &
//	go run ./examples/holds
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/daybook/daybook/client"
)

func main() {
	address := flag.String("store", "http://127.0.0.1:8642", "the server's URL")
	flag.Parse()
	log.Fatal(run(context.Background(), *address))
}

func run(ctx context.Context, address string) error {
	store, err := client.Open(address, client.Options{Token: os.Getenv("DAYBOOK_TOKEN")})
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	book, err := store.Book(ctx, "holds")
	if err != nil {
		return err
	}
	return work(ctx, book, func(subject string) { fmt.Printf("released %q\n", subject) })
}
