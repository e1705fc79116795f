package daybook

import "github.com/daybook/daybook/api"

// The types that carry the library. Package api describes their methods and fields.
type (
	Store = api.Store
	Book  = api.Book
	Event = api.Event
	Query = api.Query
)

// Books and writing.
type (
	Settings      = api.Settings
	BookInfo      = api.BookInfo
	Verification  = api.Verification
	AppendOptions = api.AppendOptions
	Result        = api.Result
	Verdict       = api.Verdict
	Refusal       = api.Refusal
	ImportOptions = api.ImportOptions
	ImportSummary = api.ImportSummary
	Rejection     = api.Rejection
)

// Reading events.
type (
	List       = api.List
	Bound      = api.Bound
	Count      = api.Count
	Row        = api.Row
	StatsQuery = api.StatsQuery
	Table      = api.Table
	Fields     = api.Fields
	Field      = api.Field
	TypeCount  = api.TypeCount
	Draft      = api.Draft
)

// Stages.
type (
	Clocks         = api.Clocks
	ProcessVersion = api.ProcessVersion
	Board          = api.Board
	StageCount     = api.StageCount
	SubjectQuery   = api.SubjectQuery
	Subject        = api.Subject
	Story          = api.Story
	Step           = api.Step
	Next           = api.Next
	Missing        = api.Missing
)

// Following a book.
type (
	WatchQuery   = api.WatchQuery
	Update       = api.Update
	StageChange  = api.StageChange
	Direction    = api.Direction
	HookSettings = api.HookSettings
	Hook         = api.Hook
)

// The directions of a stage change, and the cursor before a whole stream.
const (
	Entered   = api.Entered
	Left      = api.Left
	FromStart = api.FromStart
)

// Backups, replicas and erasure.
type (
	Archive       = api.Archive
	BackupOptions = api.BackupOptions
	BackupInfo    = api.BackupInfo
	BackupSummary = api.BackupSummary
	SyncOptions   = api.SyncOptions
	Synced        = api.Synced
	Clash         = api.Clash
	Breach        = api.Breach
	Erasure       = api.Erasure
)

// The ledger.
type (
	Move    = api.Move
	Balance = api.Balance
	Entry   = api.Entry
)

// The verdicts.
const (
	Applied      = api.Applied
	Replayed     = api.Replayed
	KeyReused    = api.KeyReused
	Conflict     = api.Conflict
	Insufficient = api.Insufficient
	Malformed    = api.Malformed
	Aborted      = api.Aborted
)

// The kinds of error, for errors.Is.
var (
	ErrNotFound = api.ErrNotFound
	ErrExists   = api.ErrExists
	ErrInvalid  = api.ErrInvalid
	ErrTooLarge = api.ErrTooLarge
	ErrDamaged  = api.ErrDamaged
	ErrReadOnly = api.ErrReadOnly
	ErrClosed   = api.ErrClosed

	ErrUnavailable = api.ErrUnavailable
)
