package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/render"
	"github.com/daybook/daybook/internal/yamltree"
	"github.com/daybook/daybook/process"
)

func (a *app) processCommand() *cobra.Command {
	cmd := parentCommand("process", "Say what a book's stages mean",
		a.processDraftCommand(), a.processLintCommand(), a.processTestCommand(), a.processSetCommand(), a.processGetCommand())
	cmd.Long = `A process is a YAML file that says when a subject has reached each stage:

  name: orders
  stages:
    - name: placed
      when: seen("placed")
    - name: paid
      after: [placed]
      when: sum(paid) >= amount
    - name: unpaid
      when: elapsed(opened(), 3d) and not reached("paid")
      flag: true`
	cmd.Example = `  daybook process draft orders > orders.yaml
  daybook board orders --process orders.yaml     # try it
  daybook process set orders orders.yaml`
	return cmd
}

func (a *app) processSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "set BOOK FILE",
		Short:   "Give a book a process",
		Long:    "Give a book a process, which applies at once to all its subjects. Earlier ones are kept\nfor --known-at. A FILE of - is standard input.",
		Example: "  daybook process set orders orders.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			definition, err := a.readProcess(args[1])
			if err != nil {
				return err
			}
			return a.withBook(cmd.Context(), writing, args[0], func(book openBook) error {
				version, err := book.SetProcess(cmd.Context(), definition)
				if err != nil {
					return err
				}
				a.warnAbout(cmd.Context(), book, definition)
				if a.json {
					return a.out.JSON(version)
				}
				stages, _ := stageNames(cmd.Context(), book, api.Clocks{Process: definition})
				summary := " now has a process with no stages."
				if len(stages) > 0 {
					summary = " now has " + render.Plural(int64(len(stages)), "stage") + ": " + strings.Join(stages, ", ")
				}
				a.out.Line(render.Bold.Text(args[0]), render.Plain.Text(summary))
				a.suggest("board", args[0])
				return nil
			})
		},
	}
}

func (a *app) processGetCommand() *cobra.Command {
	var flags clockFlags
	cmd := &cobra.Command{
		Use:     "get BOOK",
		Short:   "Print a book's process",
		Example: "  daybook process get orders > orders.yaml\n  daybook process get orders --known-at -7d",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withClocks(cmd.Context(), args[0], &flags, func(book openBook, clocks api.Clocks) error {
				version, err := book.Process(cmd.Context(), clocks.KnownAt)
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(version)
				}
				return a.printDefinition(version.Definition)
			})
		},
	}
	cmd.Flags().StringVar(&flags.knownAt, "known-at", "", "print the one that was set before this `ID|TIME`")
	return cmd
}

func (a *app) processDraftCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "draft BOOK",
		Short: "Propose a process from the order of a book's events",
		Example: `  daybook process draft tickets > tickets.yaml
  daybook process draft tickets | daybook board tickets --process -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBook(cmd.Context(), reading, args[0], func(book openBook) error {
				definition, err := book.DraftProcess(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(map[string]string{"definition": definition})
				}
				return a.printDefinition(definition)
			})
		},
	}
}

func (a *app) printDefinition(definition string) error {
	if a.out.IsTerminal() && !strings.HasSuffix(definition, "\n") {
		definition += "\n"
	}
	_, err := io.WriteString(a.out.Raw(), definition)
	return err
}

// readProcess reads and lints a definition, so that its faults come with the file's name.
func (a *app) readProcess(path string) (string, error) {
	source, err := a.readInput(path, yamltree.MaxBytes)
	if err != nil {
		return "", err
	}
	var faults []string
	for _, problem := range process.Lint(source) {
		if text := render.Problem(inputName(path), source, problem); problem.Warning {
			a.warn("%s", text)
		} else {
			faults = append(faults, text)
		}
	}
	if len(faults) > 0 {
		return "", fmt.Errorf("the process cannot be used\n%s", strings.Join(faults, "\n"))
	}
	return string(source), nil
}

// stageNames lists the stages of the process that clocks choose, and those of
// them that are flags. They only decorate an answer, so a failure gives none.
func stageNames(ctx context.Context, book api.Book, clocks api.Clocks) (stages []string, flags render.Flags) {
	source := clocks.Process
	if source == "" {
		version, _ := book.Process(ctx, clocks.KnownAt)
		source = version.Definition
	}
	definition, err := fold.Parse([]byte(source))
	if err != nil {
		return nil, nil
	}
	for _, stage := range definition.Stages {
		stages = append(stages, stage.Name)
		if stage.Flag {
			flags = append(flags, stage.Name)
		}
	}
	return stages, flags
}
