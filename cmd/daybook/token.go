package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/tokens"
)

// A tokenKeeper is a store's tokens, or a client of its server.
type tokenKeeper interface {
	CreateToken(context.Context, api.Grant) (api.Token, error)
	Tokens(context.Context) ([]api.Token, error)
	RevokeToken(ctx context.Context, id string) error
}

func (a *app) withTokens(ctx context.Context, mode access, use func(tokenKeeper) error) error {
	return a.withStore(ctx, mode, func(store api.Store) error {
		if remote, ok := store.(tokenKeeper); ok {
			return use(remote)
		}
		registry, err := tokens.Open(ctx, store.(*local.Store))
		if err != nil {
			return err
		}
		return use(registry)
	})
}

func (a *app) tokenCommand() *cobra.Command {
	return parentCommand("token", "Create, list and revoke the server's access tokens", a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var grant api.Grant
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Make a token, and print its secret once",
		Long: `Make a token and print its secret, of which only a hash is stored. From the first token
on, every request to the server needs one. Commands that name the store's directory never do.

read allows queries; write also appends and imports; admin also settings, processes and
upkeep. Only an admin of all books manages tokens.`,
		Example: `  export DAYBOOK_TOKEN=$(daybook token create --right admin)
  daybook token create checkout --right write --book orders --actor checkout`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if grant.Name = append(args, "")[0]; grant.Right == "" {
				return usagef("say what the token may do: --right read, write or admin")
			}
			if err := tokens.Check(grant); err != nil {
				return usageError{err}
			}
			return a.withTokens(cmd.Context(), writing, func(keeper tokenKeeper) error {
				token, err := keeper.CreateToken(cmd.Context(), grant)
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(token)
				}
				a.out.Line(render.Plain.Text(token.Secret))
				a.hint("That is the secret of the token %s. It is not shown again.", token.ID)
				return nil
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&grant.Right), "right", "", "what it may do: `read|write|admin`")
	flags.StringSliceVar(&grant.Books, "book", nil, "limit it to a `BOOK` (may be repeated; default: all books)")
	flags.StringVar(&grant.Actor, "actor", "", "make `NAME` the actor of every event that it writes")
	// An unset shell variable must not make a token for all books.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("book") && len(grant.Books) == 0 {
			return usagef("--book needs a value")
		}
		return nil
	}
	return cmd
}

func (a *app) tokenListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  daybook token list",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withTokens(cmd.Context(), reading, func(keeper tokenKeeper) error {
				list, err := keeper.Tokens(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return jsonLines(a.out, list)
				}
				if len(list) == 0 {
					a.hint("There are no tokens. Make one with: %s", a.commandLine("token", "create", "--right", "admin"))
				}
				table := a.out.Table("id", "name", "right", "books", "actor", "created")
				defer table.End()
				text := render.Plain.Text
				for _, t := range list {
					books := cmp.Or(strings.Join(t.Books, ", "), "(all)")
					if err := table.Row(render.Plain.Exact(t.ID), text(t.Name), text(string(t.Right)), text(books), text(t.Actor), a.out.Time(t.Created)); err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "End a token, and the requests that are using it",
		Long: `End a token at once, and the requests that are using it.

A store that has had a token goes on asking for one, even when the last is revoked. Make
another with: daybook token create --store DIRECTORY`,
		Example: "  daybook token revoke TOK0KHTOWnGLuC",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withTokens(cmd.Context(), writing, func(keeper tokenKeeper) error {
				if err := keeper.RevokeToken(cmd.Context(), args[0]); err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(map[string]string{"revoked": args[0]})
				}
				a.out.Line(render.Plain.Text("Revoked " + args[0] + "."))
				return nil
			})
		},
	}
}
