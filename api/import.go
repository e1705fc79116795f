package api

// ImportOptions say how to read a file. The zero value suits most files.
type ImportOptions struct {
	// Name is what messages call the file.
	Name string
	// Subject, Type, At, Actor and Key name the columns or paths that hold those fields.
	// "-" says that no column does.
	Subject, Type, At, Actor, Key string
	// Omit names columns to leave out.
	Omit []string
	// Zone reads the times that have none, and is the zone of a book that the
	// import creates. It defaults to the book's.
	Zone string
	// TimeFormat is a strftime layout for the At column.
	TimeFormat string
	// Decimal is "." or ",": the decimal mark of a table whose numbers leave it open.
	Decimal string
	// Null lists the cell texts that mean "no value" in data.
	Null []string
	// Source tells apart files whose rows would otherwise count as the same.
	Source string
	// DryRun reads the first events into the summary and stores nothing.
	DryRun bool
	// Reject takes each bad or refused row, and the import goes on. If it is
	// nil, the first such row stops the import.
	Reject func(Rejection) error
	// Progress is called now and then with the number of rows judged so far.
	Progress func(rows int64)
	// Decoders read JSON formats of other systems. The first that recognizes a
	// file's first row reads all of its rows, unless Subject, Type, At, Actor,
	// Key, Omit or TimeFormat is set.
	Decoders []RowDecoder
}

// A RowDecoder turns the rows of another system's JSON format into events. A row
// is a line of JSON Lines, an element of an array, or an object spread over
// lines. The methods are called concurrently, and must not keep the row.
type RowDecoder interface {
	// Format is the name that the summary gives.
	Format() string
	Recognizes(row []byte) bool
	// Decode returns a row's events. An error makes it a bad row.
	Decode(row []byte) ([]Event, error)
}

// A Rejection is a row that was not imported.
type Rejection struct {
	File  string `json:"file,omitempty"`
	Line  int64  `json:"line"`
	Cause string `json:"cause"`
	// Row is the row as the file has it.
	Row string `json:"row"`
}

// An ImportSummary says what an import did.
type ImportSummary struct {
	Applied  int64  `json:"applied"`
	Replayed int64  `json:"replayed"`
	Rejected int64  `json:"rejected"`
	Format   string `json:"format,omitempty"`
	// Columns maps each of subject, type, at, actor and key to the column that was used for it.
	Columns  map[string]string `json:"columns,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Preview holds the first events of a dry run.
	Preview []Event `json:"preview,omitempty"`
}
