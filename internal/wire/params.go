package wire

// RangeParams keep a range of ids.
type RangeParams struct {
	FromID string `query:"from_id" doc:"Start at this id, or time of recording"`
	ToID   string `query:"to_id" doc:"Stop before this id, or time of recording"`
}

// PageParams choose a part of a list.
type PageParams struct {
	Limit  int    `query:"limit" doc:"Rows on a page: 100 by default, and at most 10,000. In a stream, the rows in all: no limit by default"`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before. The other parameters, but for limit, must stay the same"`
}

// ListParams shape a list of events or subjects.
type ListParams struct {
	RangeParams
	Newest bool   `query:"newest" doc:"List the latest recorded first"`
	Sort   string `query:"sort" doc:"Order by expressions, such as: amount desc"`
	Select string `query:"select" doc:"Give columns and rows of these expressions instead"`
	Count  bool   `query:"count" doc:"Give only the count"`
	PageParams
}

// FilterParams choose events.
type FilterParams struct {
	Where   string `query:"where" doc:"A filter, such as: http.status >= 500"`
	Subject string `query:"subject" doc:"Keep one subject's events"`
	Since   string `query:"since" doc:"Keep what happened at or after this time"`
	Until   string `query:"until" doc:"Keep what happened before this time"`
}

// EventParams list events.
type EventParams struct {
	FilterParams
	ListParams
	Explain bool `query:"explain" doc:"The same as count, which also tells how much was read"`
}

// ExportParams export events.
type ExportParams struct {
	Format string `query:"format" enum:"jsonl,csv,parquet" doc:"jsonl by default"`
	FilterParams
	RangeParams
}

// EventsHeader gives the number of events in an export as CSV or Parquet.
const EventsHeader = "Daybook-Events"

// KnownAtParams cut the recorded clock.
type KnownAtParams struct {
	KnownAt string `query:"known_at" doc:"Keep only what was recorded before this id or time"`
}

// CutParams choose which history is read.
type CutParams struct {
	AsOf string `query:"as_of" doc:"Keep only what happened up to this time"`
	KnownAtParams
}

// ClockParams choose which history is folded, and when.
type ClockParams struct {
	Now string `query:"now" doc:"Judge deadlines at this time, hiding no event"`
	CutParams
}

// SubjectParams list subjects.
type SubjectParams struct {
	Stage string `query:"stage" doc:"Keep the subjects that are in this stage or, for a flag, have reached it"`
	Where string `query:"where" doc:"A guard, such as: amount > 100 and not seen('paid')"`
	ListParams
	ClockParams
}

// ShowParams name a subject outside the path.
type ShowParams struct {
	Subject string `query:"subject" required:"true"`
	ClockParams
}

// StatsParams group and aggregate.
type StatsParams struct {
	Select   string `query:"select" doc:"Aggregates, such as: count(), sum(amount)"`
	By       string `query:"by" doc:"Expressions to group by, such as: country, day(at)"`
	Where    string `query:"where" doc:"A filter over events, or a guard over subjects"`
	Sort     string `query:"sort" doc:"Order the groups by columns of the result"`
	Limit    int    `query:"limit" doc:"Give at most so many groups"`
	Subjects bool   `query:"subjects" doc:"Aggregate subjects rather than events"`
	ClockParams
}

// BalanceParams list balances.
type BalanceParams struct {
	Prefix string `query:"prefix" doc:"Keep the accounts under this path"`
	CutParams
	PageParams
}

// StatementParams list one account's moves.
type StatementParams struct {
	Account string `query:"account" required:"true"`
	PageParams
}

// AppendParams adjust an append.
type AppendParams struct {
	Each bool `query:"each" doc:"Judge each event alone, and store those that pass"`
}

// ImportParams say how to read a file.
type ImportParams struct {
	Name       string   `query:"name" doc:"What messages call the file"`
	Subject    string   `query:"subject" doc:"The column that says what each event is about"`
	Type       string   `query:"type" doc:"The column that says what happened"`
	At         string   `query:"at" doc:"The column that says when"`
	Actor      string   `query:"actor" doc:"The column that says who"`
	Key        string   `query:"key" doc:"The column that is unique to each event"`
	Omit       []string `query:"omit" doc:"Columns to leave out"`
	Zone       string   `query:"tz" doc:"The zone of times without one, and of a new book"`
	TimeFormat string   `query:"time_format" doc:"How times are written, as for strftime"`
	Decimal    string   `query:"decimal" doc:"The decimal mark: . or ,"`
	Null       []string `query:"null" doc:"Cell texts that mean no value"`
	Source     string   `query:"source" doc:"Tells this file's rows from like rows of other files"`
	DryRun     bool     `query:"dry_run" doc:"Show the first events and store nothing"`
	Rejects    bool     `query:"rejects" doc:"Report bad rows and go on, rather than stop at the first"`
}
