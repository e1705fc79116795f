package wire

import (
	"encoding/json"

	"github.com/daybook/daybook/api"
)

// Health is the answer of /healthz.
type Health struct {
	Status string `json:"status"`
}

// NewBook asks for a book.
type NewBook struct {
	Name string `json:"name"`
	api.Settings
}

// BookList is the books that a caller may read.
type BookList struct {
	Books []api.BookInfo `json:"books"`
}

// TokenList is the tokens that have not been revoked.
type TokenList struct {
	Tokens []api.Token `json:"tokens"`
}

// Appended is the answer to an append, with one result for each event.
type Appended struct {
	Results []api.Result `json:"results"`
}

// Warnings is what is doubtful in a draft.
type Warnings struct {
	Warnings []string `json:"warnings"`
}

// Advice comes with the answer to a question that has expressions.
type Advice struct {
	Warnings []string `json:"warnings,omitempty" doc:"Names that the book has never held, and postdated events that count"`
}

// Stats is the groups of a stats query.
type Stats struct {
	api.Table
	Advice
}

// EventCount is how many events match.
type EventCount struct {
	api.Count
	Advice
}

// Definition is a process as YAML.
type Definition struct {
	Definition string `json:"definition"`
}

// Columns is the first line of a stream of selected rows. Each later line is an array.
type Columns struct {
	Columns []string `json:"columns,omitempty" doc:"With select"`
}

// Page is what every page of a list has.
type Page struct {
	NextCursor string `json:"next_cursor,omitempty" doc:"Absent on the last page"`
}

// Selection is what a page has in place of events or subjects.
type Selection struct {
	Columns
	Rows  [][]json.RawMessage `json:"rows,omitempty" doc:"With select"`
	Count int64               `json:"count,omitempty" doc:"With count"`
	Advice
}

// EventPage is a page of events.
type EventPage struct {
	Events []api.Event `json:"events,omitempty"`
	Selection
	Blocks       int   `json:"blocks,omitempty" doc:"With count"`
	BlocksOpened int   `json:"blocks_opened,omitempty" doc:"With count"`
	RowsScanned  int64 `json:"rows_scanned,omitempty" doc:"With count"`
	Page
}

// SubjectPage is a page of subjects.
type SubjectPage struct {
	Subjects []api.Subject `json:"subjects,omitempty"`
	Selection
	Page
}

// SubjectCount is how many subjects match.
type SubjectCount struct {
	Count int64 `json:"count"`
	Advice
}

// BalancePage is a page of balances.
type BalancePage struct {
	Balances []api.Balance `json:"balances"`
	Page
}

// StatementPage is a page of one account's moves.
type StatementPage struct {
	Entries []api.Entry `json:"entries"`
	Page
}

// Imported is the answer to an import.
type Imported struct {
	api.ImportSummary
	Rejections []api.Rejection `json:"rejections,omitempty" doc:"The first of the rejected rows. Ask for JSON Lines to get them all"`
}

// An ImportReport is one line of an import's answer as a stream. The last has the summary.
type ImportReport struct {
	Rows      int64              `json:"rows,omitempty" doc:"How many rows have been judged"`
	Rejection *api.Rejection     `json:"rejection,omitempty"`
	Summary   *api.ImportSummary `json:"summary,omitempty"`
}
