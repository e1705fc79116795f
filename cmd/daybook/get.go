package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/calendar"
)

func (a *app) getCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "get ID",
		Short:   "Print one event",
		Long:    "Print one event in full. The id's first three letters say which book it is in.",
		Example: "  daybook get ORD0KHTOWnGLuC\n  daybook get ORD0KHTOWnGLuC --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted, err := id.Parse(args[0])
			if err != nil {
				return err
			}
			return a.withStore(cmd.Context(), reading, func(store api.Store) error {
				event, err := store.Get(cmd.Context(), wanted)
				if err != nil {
					return err
				}
				if a.json {
					return a.eventJSONPrinter()(event)
				}
				// Each time names its zone, so UTC will do if another book spoils the list.
				books, _ := store.Books(cmd.Context())
				for _, book := range books {
					if book.Brand == wanted.Brand.String() {
						if a.out.Zone, err = calendar.LoadZone(book.Zone); err != nil {
							return err
						}
					}
				}
				a.out.Event(event)
				return nil
			})
		},
	}
}
