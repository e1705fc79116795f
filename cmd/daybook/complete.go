package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
)

// completionPatience bounds the wait for a busy store, so that Tab never hangs.
const completionPatience = 300 * time.Millisecond

// completeArgs completes arguments by their names in a usage line.
func (a *app) completeArgs(names []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(names) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		switch name := strings.Trim(names[min(len(args), len(names)-1)], "[]."); {
		case name == "FILE":
			return nil, cobra.ShellCompDirectiveDefault
		case name == "BOOK" && len(args) == 0:
			return a.completeBooks(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeBooks(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	// Completion has no way to report a failure, and offers nothing.
	_ = a.withStore(ctx, reading, func(store api.Store) error {
		books, err := store.Books(ctx)
		for _, book := range books {
			names = append(names, book.Name)
		}
		return err
	})
	return names
}

func (a *app) completeStages(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	if len(args) > 0 {
		_ = a.withBook(ctx, reading, args[0], func(book openBook) error {
			names, _ = stageNames(ctx, book, api.Clocks{})
			return nil
		})
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
