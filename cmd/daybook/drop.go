package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) dropCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:        "drop BOOK",
		Short:      "Delete a book and all its events",
		Long:       "Delete a book and all its events, for good. It asks first; without a terminal it needs --yes.",
		Example:    "  daybook drop demo\n  daybook drop scratch --yes",
		SuggestFor: []string{"delete", "remove", "rm"},
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if !yes {
				if err := a.confirmDrop(cmd.Context(), name); err != nil {
					return err
				}
			}
			err := a.withStore(cmd.Context(), writing, func(store api.Store) error {
				return a.withBookAdvice(cmd.Context(), store, name, store.Drop(cmd.Context(), name))
			})
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(map[string]string{"dropped": name})
			}
			a.out.Line(render.Plain.Format("Dropped %s.", name))
			return nil
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// confirmDrop asks with the store closed, so that nobody waits on the answer.
func (a *app) confirmDrop(ctx context.Context, name string) error {
	var events int64
	err := a.withBook(ctx, reading, name, func(book openBook) error {
		events = book.info.Events
		return nil
	})
	if err != nil {
		return err
	}
	return a.confirm("Delete", fmt.Sprintf("%s and its %s", name, render.Plural(events, "event")), "dropped")
}

// confirm asks before something is done that cannot be undone.
func (a *app) confirm(verb, what, done string) error {
	if !a.interactive {
		return fmt.Errorf("there is no terminal to ask on: add --yes to %s %s for good", strings.ToLower(verb), what)
	}
	a.notes.Print(render.Caution.Format("%s %s for good? [y/N] ", verb, what))
	if err := a.notes.Flush(); err != nil {
		return err
	}
	answer, _ := bufio.NewReader(a.in).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was " + done)
	}
	return nil
}
