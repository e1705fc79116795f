package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
)

func (a *app) subjectsCommand() *cobra.Command {
	var query api.SubjectQuery
	var list listFlags
	var flags clockFlags
	cmd := &cobra.Command{
		Use:   "subjects BOOK",
		Short: "List subjects and their stages",
		Long: `List subjects and where they stand, oldest first.

A GUARD is a filter over a subject's facts (the latest value of each data path) and its
history: seen("T"), count("T"), sum(path), reached("S"), elapsed(last(), 7d) and so on.` + timesHelp,
		Example: `  daybook subjects orders --stage late
  daybook subjects orders --where 'amount > 10000 and not seen("paid")' --count
  daybook subjects orders --stage paid --select 'subject, amount, entered("paid")' --sort 'amount desc'`,
		SuggestFor: []string{"cases"},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withClocks(ctx, args[0], &flags, func(book openBook, clocks api.Clocks) error {
				times := a.times()
				query.List, query.Clocks = list.list(times), clocks
				if times.err != nil {
					return times.err
				}
				a.warnAbout(ctx, book, "", query.Where, list.selected, list.sort)
				if list.count || list.selected != "" {
					a.warnOfPostdated(ctx, book, clocks)
				}
				if !list.count {
					return printList(a, &list, a.subjectSource(ctx, book, query))
				}
				count, err := book.CountSubjects(ctx, query)
				if err != nil {
					return err
				}
				return a.printCount(count)
			})
		},
	}
	cmd.Flags().StringVar(&query.Stage, "stage", "", "keep those that are in a `STAGE`, or have that flag")
	cmd.Flags().StringVar(&query.Where, "where", "", "keep those of which a `GUARD` is true")
	list.add(cmd)
	flags.add(cmd)
	_ = cmd.RegisterFlagCompletionFunc("stage", a.completeStages) // fails only for an unknown flag
	return cmd
}

func (a *app) subjectSource(ctx context.Context, book api.Book, query api.SubjectQuery) source[api.Subject] {
	_, flags := stageNames(ctx, book, query.Clocks)
	table := a.out.Subjects(flags)
	subjects := source[api.Subject]{
		list:  &query.List,
		items: func() iter.Seq2[api.Subject, error] { return book.Subjects(ctx, query) },
		selected: func(expressions string) iter.Seq2[api.Row, error] {
			return book.SelectSubjects(ctx, expressions, query)
		},
		id:      func(subject api.Subject) id.ID { return subject.ID },
		print:   table.Subject,
		table:   table.Table,
		nothing: "No subjects match.",
	}
	if a.json {
		subjects.print = func(subject api.Subject) error { return a.out.JSON(withLists(subject)) }
	}
	return subjects
}

// withLists makes a subject's empty lists print as [] and never as null.
func withLists(subject api.Subject) api.Subject {
	if subject.Current == nil {
		subject.Current = []string{}
	}
	if subject.Reached == nil {
		subject.Reached = []string{}
	}
	return subject
}
