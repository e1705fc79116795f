package main

import (
	"context"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/local"
)

// warnAbout prints the book's warnings about the names in a process and in expressions.
func (a *app) warnAbout(ctx context.Context, book api.Book, process string, expressions ...string) {
	a.warnOfAll(local.Advice(ctx, book, api.Draft{Expressions: expressions, Process: process}, nil))
}

// warnOfPostdated is for answers that have no place to mark such subjects.
func (a *app) warnOfPostdated(ctx context.Context, book api.Book, clocks api.Clocks) {
	a.warnOfAll(local.Advice(ctx, book, api.Draft{}, &clocks))
}

func (a *app) warnOfAll(warnings []string) {
	for _, warning := range warnings {
		a.warn("%s", warning)
	}
}
