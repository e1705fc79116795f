package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := parentCommand("daybook", "An event database for things that move through a process")
	root.Long = `Daybook is an event database for things that move through a process: orders,
payments, tickets, fines. You append what happened. It works out where everything
stands, what is late, and what each thing waits for.`
	root.Example = `  daybook demo                          # a tour, on made-up orders
  daybook import tickets export.csv     # your own data
  daybook process draft tickets | daybook process set tickets -
  daybook board tickets`
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return checkFlags(cmd) }

	flags := root.PersistentFlags()
	flags.StringVar(&a.store, "store", cmp.Or(a.store, defaultStore), "the store's `DIR|URL`, also set by DAYBOOK_STORE")
	flags.StringVar(&a.token, "token", a.token, "the `SECRET` for a URL; safer in DAYBOOK_TOKEN")
	flags.BoolVar(&a.json, "json", false, "print one JSON object a line")
	_ = root.MarkPersistentFlagDirname("store") // fails only for an unknown flag

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Get started:", a.demoCommand(), a.importCommand(), a.appendCommand())
	group("Stages:", a.processCommand(), a.boardCommand(), a.subjectsCommand(), a.showCommand())
	group("Events:", a.eventsCommand(), a.getCommand(), a.statsCommand(), a.fieldsCommand(), a.exportCommand())
	group("Live:", a.watchCommand(), a.hookCommand())
	group("Money:", a.balancesCommand(), a.statementCommand())
	group("Books:", a.booksCommand(), a.createCommand(), a.alterCommand(), a.dropCommand(), a.verifyCommand(), a.compactCommand())
	group("Keeping:", a.backupCommand(), a.restoreCommand(), a.eraseCommand(), a.erasuresCommand())
	group("Replicas:", a.cloneCommand(), a.syncCommand(), a.promoteCommand())
	group("Server:", a.serveCommand(), a.tokenCommand())
	root.AddCommand(a.idCommand(), a.versionCommand())
	a.finishCommands(root)
	return root
}

// parentCommand returns a command that only holds others.
func parentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: short,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		DisableFlagsInUseLine:      true,
		RunE:                       helpOrRefuse,
	}
	parent.AddCommand(children...)
	return parent
}

func helpOrRefuse(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usagef("there is no command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usagef("there is no command %q", args[0])
}

// finishCommands derives each command's argument check and completion from its
// usage line, such as "balances BOOK [PREFIX]", so that the three cannot disagree.
func (a *app) finishCommands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			a.finishCommands(cmd)
			continue
		}
		cmd.Flags().SortFlags = false
		names := strings.Fields(cmd.Use)[1:]
		cmd.Args = func(cmd *cobra.Command, args []string) error { return checkArgs(cmd, names, args) }
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = a.completeArgs(names)
		}
	}
}

func checkArgs(cmd *cobra.Command, names, args []string) error {
	usage := strings.Join(append([]string{cmd.CommandPath()}, names...), " ")
	if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
		return usagef("%s is missing: %s", strings.TrimSuffix(names[len(args)], "..."), usage)
	}
	if len(args) > len(names) && !strings.HasSuffix(usage, "...") {
		return usagef("%q is one argument too many for %s; put quotes around text with spaces", args[len(names)], usage)
	}
	if i := slices.Index(args, ""); i >= 0 && names[min(i, len(names)-1)] != "[PREFIX]" {
		return usagef("argument %d is empty: %s", i+1, usage)
	}
	return nil
}

// checkFlags refuses an empty value, which is most often a shell variable that
// was never set, and would quietly widen the answer.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = usagef("--%s needs a value", flag.Name)
		}
	})
	if err == nil {
		if err = cmd.ValidateFlagGroups(); err != nil {
			return usageError{err}
		}
	}
	return err
}
