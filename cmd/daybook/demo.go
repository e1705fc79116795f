package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/shop"
)

const (
	demoEvents = 200_000
	demoSeed   = 1
	// demoEvent opens the history. Its key marks a book as the demo's, and sending it again shows a retry.
	demoKey   = "daybook-demo"
	demoEvent = `{"subject":"ord-1","type":"placed","at":"2026-01-01T00:00:00Z","key":"` + demoKey + `"}`
	// The tour looks back at this day, when orders were still on their way.
	demoDay = "2026-03-01"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	f := serveFlags{prepare: a.openShop}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour, on six months of made-up orders",
		Long: `Make up six months of orders, import them into a book named demo, and run a few commands
on it. The book stays for you to explore. Running this again changes nothing, and a book
of your own named demo is left alone.

With --serve, open the web pages on a made-up shop instead. It gets a book of its own with
a week of history, and takes a few orders a minute for as long as it is served.`,
		Example:    "  daybook demo\n  daybook demo --serve\n  daybook demo --store /tmp/try",
		SuggestFor: []string{"tour", "example"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serve {
				return a.serve(cmd.Context(), f)
			}
			if cmd.Flags().Changed("listen") {
				return usagef("--listen needs --serve")
			}
			if a.json {
				return usagef("the demo is for reading, and has no --json")
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			dir, err := os.MkdirTemp("", "demo")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(dir) }()
			t := tour{app: a}
			if err = t.run(ctx, dir); err != nil && ctx.Err() != nil {
				return errors.New("interrupted")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "serve the web pages, on a book that is alive")
	cmd.Flags().StringVar(&f.listen, "listen", defaultListen, "the `HOST:PORT` to serve on")
	return cmd
}

// openShop fills the live demo's book, and keeps orders coming while the server runs.
func (a *app) openShop(ctx context.Context, s *server.Server) (path string, err error) {
	name, book, err := demoBook(ctx, s.Store, func(key string) bool { return strings.HasPrefix(key, shop.KeyPrefix) })
	if err == nil && book == nil {
		book, err = s.Store.Create(ctx, name, api.Settings{})
	}
	if err != nil {
		return "", err
	}
	s.Log.Info("bringing the made-up shop up to date", "book", name)
	trade, err := shop.Open(ctx, book, time.Now())
	if err != nil {
		return "", err
	}
	s.Go(func(ctx context.Context) error {
		if err := trade.Run(ctx); err != nil && ctx.Err() == nil { // its book may have been dropped, and the others are still served
			s.Log.Warn("the made-up shop has stopped", "error", err)
		}
		return nil
	})
	return "/books/" + name, nil
}
