package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/server"
)

func Example() {
	url, stop := serve() // as `daybook serve` does
	defer stop()

	ctx := context.Background()
	store, err := client.Open(url, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	wallets, err := store.Create(ctx, "wallets", api.Settings{})
	if err != nil {
		log.Fatal(err)
	}

	for _, event := range []api.Event{
		{Type: "top-up", Key: "t1", Moves: []api.Move{{From: "world/card", To: "wallet/1", Asset: "EUR", Amount: 500}}},
		{Type: "purchase", Key: "p1", Moves: []api.Move{{From: "wallet/1", To: "sales", Asset: "EUR", Amount: 800}}},
	} {
		results, err := wallets.Append(ctx, event)
		if refusal, ok := errors.AsType[*api.Refusal](err); ok {
			fmt.Println(event.Type, "is refused:", refusal.Verdict)
			continue
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type, "is", results[0].Verdict)
	}
	// Output:
	// top-up is applied
	// purchase is refused: insufficient
}

// serve runs a server on an empty store.
func serve() (url string, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	dir := must.Get(os.MkdirTemp("", "daybook"))
	store := must.Get(local.Open(ctx, dir, engine.Options{Create: true}))
	s := must.Get(server.New(ctx, store, server.Options{}))
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	return "http://" + listener.Addr().String(), func() {
		cancel()
		must.Do(errors.Join(<-done, store.Close(), os.RemoveAll(dir)))
	}
}
