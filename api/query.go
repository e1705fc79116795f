package api

import (
	"encoding/json"
	"time"
)

// List chooses the order and extent of a list.
type List struct {
	// FromID and ToID keep the ids in [FromID, ToID). A subject's id is that of its first event.
	FromID, ToID Bound
	// Newest reverses the id order.
	Newest bool
	// Sort orders by expressions, each with an optional "desc". Rows without a
	// value come last, and ties stay in id order.
	Sort string
	// Limit caps the number of rows. Zero lists them all.
	Limit int
}

// A Query chooses events. The zero Query matches all of them.
type Query struct {
	// Where is a filter, such as `http.status >= 500`.
	Where   string
	Subject string
	// Since and Until keep the events whose At is in [Since, Until).
	Since, Until time.Time
	List
}

// Count is the number of events that match, and the work that counting took.
type Count struct {
	Count        int64 `json:"count"`
	Blocks       int   `json:"blocks"`
	BlocksOpened int   `json:"blocks_opened"`
	RowsScanned  int64 `json:"rows_scanned"`
}

// A StatsQuery groups rows and aggregates each group.
type StatsQuery struct {
	// Select lists aggregates, such as `count(), sum(amount)`. It defaults to count().
	Select string
	// By lists the expressions to group by, such as `country, day(at)`.
	By string
	// Where is a filter over events, or a guard over subjects.
	Where string
	// Sort orders the groups by columns of the result. They come in key order otherwise.
	Sort  string
	Limit int
	// Subjects makes the rows subjects, folded under Clocks, rather than events.
	Subjects bool
	Clocks   Clocks
}

// A Table is the result of Stats: the groups' keys, then the aggregates.
type Table struct {
	Columns []string            `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows"`
}

// A Row holds one JSON value for each expression that was selected, null where there is none.
type Row struct {
	// Columns is shared by all rows of one list.
	Columns []string
	Values  []json.RawMessage
}

// Fields is what a book's events hold.
type Fields struct {
	Paths []Field     `json:"paths"`
	Types []TypeCount `json:"types"`
}

// A Field describes one data path.
type Field struct {
	Path string `json:"path"`
	// Kinds holds those of number, text, boolean, object, array and null that occur.
	Kinds []string `json:"kinds"`
	// Count is the number of events that have the path.
	Count int64 `json:"count"`
	// Min and Max span its numbers or, if it has none, its text.
	Min json.RawMessage `json:"min,omitempty"`
	Max json.RawMessage `json:"max,omitempty"`
}

// TypeCount describes one event type.
type TypeCount struct {
	Type  string    `json:"type"`
	Count int64     `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// A Draft is text whose names Warnings should check.
type Draft struct {
	// Expressions are filters, guards, or lists to select, group or sort by.
	Expressions []string `json:"expressions,omitempty"`
	// Process is a YAML definition.
	Process string `json:"process,omitempty"`
}
