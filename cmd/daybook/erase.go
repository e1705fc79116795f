package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) eraseCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase BOOK SUBJECT",
		Short: "Erase a subject's data and actors from every file",
		Long: `Erase the data and actors of a subject's events, and of any that it gets later, for good.
It asks first; without a terminal it needs --yes.

The subject's name and its events' ids, types, times, keys and moves stay, so balances
hold and a retry is still a replay. Replicas obey at their next sync. Older backups keep
what they have.`,
		Example:    "  daybook erase customers cus-881",
		SuggestFor: []string{"forget", "redact"},
		RunE: func(cmd *cobra.Command, args []string) error {
			name, subject := args[0], args[1]
			if !yes {
				if err := a.confirmErasure(cmd.Context(), name, subject); err != nil {
					return err
				}
			}
			return a.withBook(cmd.Context(), writing, name, func(book openBook) error {
				events, err := book.Erase(cmd.Context(), subject)
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(struct {
						Erased string `json:"erased"`
						Events int64  `json:"events"`
					}{subject, events})
				}
				a.out.Line(render.Plain.Format("Erased the data and actors of %s, in %s.", subject, render.Plural(events, "event")))
				return nil
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) confirmErasure(ctx context.Context, name, subject string) error {
	var events api.Count
	err := a.withBook(ctx, reading, name, func(book openBook) (err error) {
		events, err = book.Count(ctx, api.Query{Subject: subject})
		return err
	})
	if err != nil {
		return err
	}
	if events.Count == 0 {
		return fmt.Errorf("the book %q has no subject %.200q", name, subject)
	}
	return a.confirm("Erase", fmt.Sprintf("the data and actors of %s, in %s,", subject, render.Plural(events.Count, "event")), "erased")
}
