package api

import "time"

// FromStart is the cursor before everything that a stream holds.
const FromStart = "start"

// A WatchQuery chooses a stream, and where to join it.
type WatchQuery struct {
	// Stages streams stage changes rather than events. A book records them from
	// the first time that anyone asks.
	Stages bool
	// Where is a filter. A stage change has subject, stage, change and at.
	Where string
	// After is the cursor of the last update that was dealt with, or [FromStart].
	// If it is empty, the stream begins now.
	After string
	// Once ends the stream when it has caught up, rather than waiting for more.
	Once bool
}

// An Update is one step of a stream. With neither an Event nor a Change, it only
// moves the cursor: a stream starts with one such, and sends more while it is
// idle or its filter matches nothing.
type Update struct {
	// Cursor resumes the stream after this update. It is opaque.
	Cursor string
	Event  *Event
	Change *StageChange
}

// A StageChange says that a subject has reached a stage, or no longer has.
type StageChange struct {
	Subject string    `json:"subject"`
	Stage   string    `json:"stage"`
	Change  Direction `json:"change"`
	// At is the instant of the event or deadline. For a stage that turns out never
	// to have been reached, it is when that was found.
	At time.Time `json:"at"`
}

// A Direction is Entered or Left.
type Direction string

// The directions.
const (
	Entered Direction = "entered"
	Left    Direction = "left"
)

// HookSettings say which stream to deliver, and where to.
type HookSettings struct {
	Book string `json:"book"`
	URL  string `json:"url"`
	// Stages, Where and After are as in a [WatchQuery].
	Stages bool   `json:"stages,omitempty"`
	Where  string `json:"where,omitempty"`
	After  string `json:"after,omitempty"`
}

// A Hook is a stream that a server posts to a URL.
type Hook struct {
	ID string `json:"id"`
	HookSettings
	// Secret signs the deliveries. Only AddHook returns it.
	Secret string `json:"secret,omitempty"`
	// Behind counts the stream's entries that have yet to be delivered or passed
	// over. It may be a few seconds old.
	Behind int64 `json:"behind"`
	// Failure is why deliveries are held up, and FailingSince is when that began.
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
}
