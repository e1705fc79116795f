package main

import (
	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/client"
	"github.com/daybook/daybook/internal/render"
)

func (a *app) hookCommand() *cobra.Command {
	return parentCommand("hook", "Post events or stage changes to a URL", a.hookAddCommand(), a.hookListCommand(), a.hookRemoveCommand())
}

func (a *app) hookAddCommand() *cobra.Command {
	var stream streamFlags
	cmd := &cobra.Command{
		Use:   "add BOOK URL",
		Short: "Add a hook, and print its secret",
		Long: `Have the server post each of a book's events, or each stage change, to a URL: in order, at
least once, and signed as Standard Webhooks. The secret is printed now and never again.`,
		Example: `  daybook hook add orders https://example.com/daybook
  daybook hook add orders https://example.com/late --stages --where 'stage == "late"'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStore(cmd.Context(), writing, func(store api.Store) error {
				hook, err := store.AddHook(cmd.Context(), api.HookSettings{
					Book: args[0], URL: args[1], Stages: stream.stages, Where: stream.where, After: stream.after,
				})
				if err != nil {
					return err
				}
				if book, err := store.Book(cmd.Context(), hook.Book); err == nil && !hook.Stages {
					a.warnAbout(cmd.Context(), book, "", hook.Where)
				}
				if a.json {
					return a.out.JSON(hook)
				}
				a.out.Line(render.Plain.Format("Added %s. Its secret is not shown again:", hook.ID))
				a.out.Line(render.Bold.Exact(hook.Secret))
				if _, served := store.(*client.Store); !served {
					a.hint("Deliveries begin once a server runs: %s", a.commandLine("serve"))
				}
				return nil
			})
		},
	}
	stream.add(cmd)
	return cmd
}

func (a *app) hookListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the hooks, and tell which are failing",
		Example: "  daybook hook list",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(cmd.Context(), reading, func(store api.Store) error {
				hooks, err := store.Hooks(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return jsonLines(a.out, hooks)
				}
				if len(hooks) == 0 {
					a.hint("There are no hooks. Add one with: %s", a.commandLine("hook", "add", "BOOK", "URL"))
				}
				a.out.Hooks(hooks)
				return nil
			})
		},
	}
}

func (a *app) hookRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove HOOK",
		Short:   "Remove a hook",
		Example: "  daybook hook remove hook_k3v7q2m6x4ab",
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.withStore(cmd.Context(), writing, func(store api.Store) error { return store.RemoveHook(cmd.Context(), args[0]) })
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(map[string]string{"removed": args[0]})
			}
			a.out.Line(render.Plain.Format("Removed %s.", args[0]))
			return nil
		},
	}
}
