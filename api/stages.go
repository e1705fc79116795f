package api

import (
	"encoding/json"
	"time"

	"github.com/daybook/daybook/id"
)

// Clocks choose which history is folded, and when. The zero Clocks fold
// everything, at the wall clock, through the latest process.
type Clocks struct {
	// Now is the instant of evaluation. It hides no event. It defaults to AsOf,
	// then to KnownAt, then to the wall clock.
	Now time.Time
	// AsOf keeps the events whose At is not after it.
	AsOf time.Time
	// KnownAt keeps the events with an id below it, and uses the process that was set then.
	KnownAt Bound
	// Process is a YAML definition to use in place of the book's. It is not stored.
	Process string
}

// Instant returns Now, or what it defaults to. The zero Time stands for the wall clock.
func (c Clocks) Instant() time.Time {
	switch {
	case !c.Now.IsZero():
		return c.Now
	case !c.AsOf.IsZero():
		return c.AsOf
	case !c.KnownAt.ID.IsZero():
		return c.KnownAt.ID.Time()
	}
	return c.KnownAt.Time
}

// A ProcessVersion is a definition that a book was given.
type ProcessVersion struct {
	// ID tells when it was set.
	ID         id.ID  `json:"id"`
	Definition string `json:"definition"`
}

// A Board counts subjects by stage.
type Board struct {
	// Process is the name in the definition.
	Process  string    `json:"process,omitempty"`
	Now      time.Time `json:"now"`
	Subjects int64     `json:"subjects"`
	// Postdated counts the subjects that have an event later than Now.
	Postdated int64        `json:"postdated"`
	Stages    []StageCount `json:"stages"`
}

// StageCount is one stage on a board.
type StageCount struct {
	Name    string   `json:"name"`
	Current int64    `json:"current"`
	Reached int64    `json:"reached"`
	After   []string `json:"after,omitempty"`
	Flag    bool     `json:"flag,omitempty"`
	Final   bool     `json:"final,omitempty"`
}

// A SubjectQuery chooses subjects. The zero SubjectQuery matches all of them.
type SubjectQuery struct {
	// Stage keeps the subjects that are currently in it or, for a flag, have reached it.
	Stage string
	// Where is a guard, such as `amount > 100 and not seen("paid")`.
	Where string
	List
	Clocks
}

// A Subject is where one subject stands. Stages are in the definition's order.
type Subject struct {
	Subject string `json:"subject"`
	// ID is that of the subject's first recorded event.
	ID      id.ID    `json:"id"`
	Current []string `json:"current"`
	Reached []string `json:"reached"`
	// Postdated tells that it has an event later than the instant of evaluation.
	Postdated bool `json:"postdated,omitempty"`
}

// A Story is how a subject came to stand where it does, and what it waits for.
type Story struct {
	Subject
	Now      time.Time       `json:"now"`
	Facts    json.RawMessage `json:"facts"`
	Timeline []Step          `json:"timeline"`
	Next     []Next          `json:"next,omitempty"`
}

// A Step is an event or, without an ID, a deadline that changed a stage.
type Step struct {
	At        time.Time       `json:"at"`
	ID        id.ID           `json:"id,omitzero"`
	Type      string          `json:"type,omitempty"`
	Actor     string          `json:"actor,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	Moves     []Move          `json:"moves,omitempty"`
	Postdated bool            `json:"postdated,omitempty"`
	Entered   []string        `json:"entered,omitempty"`
	Left      []string        `json:"left,omitempty"`
}

// Next is an unreached stage whose predecessors are all reached.
type Next struct {
	Stage   string    `json:"stage"`
	Flag    bool      `json:"flag,omitempty"`
	Hint    string    `json:"hint,omitempty"`
	Missing []Missing `json:"missing"`
}

// Missing is a part of a guard that does not hold.
type Missing struct {
	Guard  string `json:"guard"`
	Reason string `json:"reason"`
	// Due is when waiting alone makes it hold.
	Due time.Time `json:"due,omitzero"`
}
