package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/internal/render"
)

const defaultStore = "./daybook-data"

// An app is one run of the command: where it reads and writes, and the flags that every command has.
type app struct {
	in io.Reader
	// interactive tells that a person can be asked a question.
	interactive bool
	// out takes answers, and notes takes progress, warnings and errors.
	out, notes *render.Screen
	store      string
	token      string
	json       bool
	// guided is set within the demo, which makes its own suggestions.
	guided bool
}

// run runs a command line and returns its exit status.
func (a *app) run(ctx context.Context, args []string) int {
	command, err := a.execute(ctx, args)
	if flushErr := a.out.Flush(); err == nil {
		err = flushErr
	}
	// A reader may have had enough, as head does. Any other broken pipe is a failure.
	if err == nil || errors.Is(err, syscall.EPIPE) && errors.Is(err, a.out.Err()) {
		return 0
	}
	a.note(render.Bad, "error:", "%v", err)
	if errors.As(err, new(usageError)) {
		a.hint("See: %s --help", command.CommandPath())
		return 2
	}
	return 1
}

func (a *app) execute(ctx context.Context, args []string) (*cobra.Command, error) {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(a.in)
	root.SetOut(a.out.Raw())
	root.SetErr(a.notes.Raw())
	root.InitDefaultCompletionCmd(args...) // after SetOut, whose writer it keeps
	if completion, _, err := root.Find([]string{"completion"}); err == nil && completion != root {
		completion.Args, completion.RunE = cobra.ArbitraryArgs, helpOrRefuse
	}
	return root.ExecuteContextC(ctx)
}

// A usageError is a command line that is wrong in itself, whatever the store holds.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// note writes a message to standard error, after any answer so far.
func (a *app) note(style render.Style, label, format string, args ...any) {
	_ = a.out.Flush() // run reports it
	a.notes.Message(style.Text(label), fmt.Sprintf(format, args...))
	_ = a.notes.Flush() // there is nowhere to report it
}

func (a *app) warn(format string, args ...any) { a.note(render.Caution, "warning:", format, args...) }

// hint writes one quiet line to standard error, unless a program is reading the answers.
func (a *app) hint(format string, args ...any) {
	if !a.json {
		_ = a.out.Flush()
		a.notes.Line(render.Dim.Format(format, args...))
		_ = a.notes.Flush()
	}
}

// suggest proposes the next command to a person at a terminal.
func (a *app) suggest(args ...string) {
	if a.out.IsTerminal() && !a.guided {
		a.hint("Next: %s", a.commandLine(args...))
	}
}

// commandLine spells a command on this run's store, as a shell would take it.
func (a *app) commandLine(args ...string) string {
	if a.store != cmp.Or(os.Getenv("DAYBOOK_STORE"), defaultStore) {
		args = append(args[:len(args):len(args)], "--store", a.store)
	}
	words := []string{"daybook"}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:+,@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// interruptible turns the first Ctrl-C into a cancelled context, for work that
// has to tidy up. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// each calls f for every item until the first error.
func each[T any](items iter.Seq2[T, error], f func(T) error) error {
	for item, err := range items {
		if err == nil {
			err = f(item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// jsonLines writes each item as one line.
func jsonLines[T any](out *render.Screen, items []T) error {
	for _, item := range items {
		if err := out.JSON(item); err != nil {
			return err
		}
	}
	return nil
}
