package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/row"
)

func (a *app) appendCommand() *cobra.Command {
	var options api.AppendOptions
	cmd := &cobra.Command{
		Use:   "append BOOK [FILE]",
		Short: "Store events, all or none",
		Long: `Store the events in a file of JSON Lines, or on standard input: all of them or none.

An event needs a type, and may have subject, at, actor, key, data and moves. One with a
key is never stored twice, so it is safe to send again. "expect": N and "if": "GUARD"
make it conditional. The exit status is 1 if any event is refused.

One call takes up to 100,000 events or 64 MiB. For more, use import.`,
		Example: `  echo '{"subject":"ord-17","type":"paid","key":"pay-881","data":{"paid":1999}}' | daybook append orders
  daybook append orders today.jsonl --each`,
		SuggestFor: []string{"add", "insert", "put", "write"},
		RunE: func(cmd *cobra.Command, args []string) error {
			// The input comes first: whatever writes it may be holding the store.
			events, err := a.readInput(append(args, stdinArg)[1], row.MaxCallBytes)
			if err != nil {
				return err
			}
			var results []api.Result
			err = a.withBook(cmd.Context(), writing, args[0], func(book openBook) (err error) {
				results, err = book.AppendJSON(cmd.Context(), events, options)
				return err
			})
			refused := a.printResults(results)
			if errors.As(err, new(*api.Refusal)) {
				return fmt.Errorf("nothing was stored: %w", err)
			}
			if err == nil && refused > 0 {
				return fmt.Errorf("refused %d of %s", refused, render.Plural(int64(len(results)), "event"))
			}
			if err == nil && len(results) == 0 {
				a.hint("The input holds no events.")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&options.Each, "each", false, "judge each event alone, and store those that pass")
	return cmd
}

// printResults returns how many events were refused. A failed write is left
// with the screen, so that a closed pipe cannot hide a refusal.
func (a *app) printResults(results []api.Result) (refused int) {
	if a.json {
		_ = jsonLines(a.out, results)
	} else {
		a.out.Results(results)
	}
	for _, result := range results {
		if !result.Verdict.OK() {
			refused++
		}
	}
	return refused
}
