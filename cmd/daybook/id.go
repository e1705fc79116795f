package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) idCommand() *cobra.Command {
	return parentCommand("id", "Make and take apart ids", a.idNewCommand(), a.idDecodeCommand(), a.idFloorCommand())
}

func (a *app) idNewCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "new BRAND",
		Short:   "Make an id for this instant",
		Long:    "Make an id for this instant, on node 0. Two runs in one millisecond give the same id:\nonly a book's own ids are unique.",
		Example: "  daybook id new USR",
		RunE: func(_ *cobra.Command, args []string) error {
			brand, err := id.ParseBrand(args[0])
			if err != nil {
				return err
			}
			return a.printID(id.ID{Brand: brand, N: id.NewMinter(0, 0).Next(time.Now())})
		},
	}
}

func (a *app) idDecodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "decode ID",
		Short:   "Tell when and where an id was made",
		Example: "  daybook id decode USR0KHTOWnGLuC",
		RunE: func(_ *cobra.Command, args []string) error {
			decoded, err := id.Parse(args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.printID(decoded)
			}
			table := a.out.Table("id", "brand", "time", "node", "seq")
			defer table.End()
			return table.Row(render.Plain.Exact(args[0]), render.Plain.Text(decoded.Brand.String()),
				render.Plain.Exact(decoded.Time().Format(time.RFC3339Nano)), render.Count(int64(decoded.Node())), render.Count(int64(decoded.Seq())))
		},
	}
}

func (a *app) idFloorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "floor BRAND TIME",
		Short:   "Print the lowest id of an instant",
		Long:    "Print the lowest id of an instant. A time without a zone is in UTC.",
		Example: "  daybook id floor ORD 2026-03-01\n  daybook id floor ORD -- -2h",
		RunE: func(_ *cobra.Command, args []string) error {
			brand, err := id.ParseBrand(args[0])
			if err != nil {
				return err
			}
			times := a.times()
			at := times.time("TIME", args[1])
			if times.err != nil {
				return times.err
			}
			return a.printID(id.Floor(brand, at))
		},
	}
}

func (a *app) printID(made id.ID) error {
	if !a.json {
		a.out.Line(render.Plain.Text(made.String()))
		return nil
	}
	return a.out.JSON(struct {
		ID    id.ID     `json:"id"`
		Brand id.Brand  `json:"brand"`
		Time  time.Time `json:"time"`
		Node  int       `json:"node"`
		Seq   int       `json:"seq"`
	}{made, made.Brand, made.Time(), made.Node(), made.Seq()})
}
