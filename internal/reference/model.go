// Package reference is a slow, plain second implementation of filters, stats
// and the fold, with generators of awkward input. Only tests import it. It
// shares no code with the product, because shared bugs agree.
//
// JSON values are nil, bool, string, json.Number, []any and map[string]any.
// A slice of events is always in id order. A nil zone is not allowed.
package reference

import (
	"bytes"
	"encoding/json"
	"time"
)

// Event marshals to what a writer sends, as long as ID is empty, and
// unmarshals from what a reader gets.
type Event struct {
	ID      string    `json:"id,omitempty"`
	Subject string    `json:"subject,omitempty"`
	Type    string    `json:"type"`
	At      time.Time `json:"at,omitzero"`
	Actor   string    `json:"actor,omitempty"`
	Key     string    `json:"key,omitempty"`
	Data    Object    `json:"data,omitzero"`
	Moves   []Move    `json:"moves,omitempty"`
}

// Move takes an amount of one asset from one account to another.
type Move struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Asset  string `json:"asset"`
	Amount int64  `json:"amount"`
}

// Process marshals to a definition that the product reads, since JSON is YAML.
type Process struct {
	Name    string              `json:"name"`
	Roles   map[string][]string `json:"roles,omitempty"`
	Stages  []Stage             `json:"stages"`
	Require []string            `json:"require,omitempty"`
}

// Stage is one stage of a Process.
type Stage struct {
	Name   string   `json:"name"`
	After  []string `json:"after,omitempty"`
	When   string   `json:"when,omitempty"`
	Sticky bool     `json:"sticky,omitempty"`
	Flag   bool     `json:"flag,omitempty"`
	Final  bool     `json:"final,omitempty"`
	Hint   string   `json:"hint,omitempty"`
}

// Object is a JSON object that keeps every digit of its numbers. Objects
// nested in it are plain maps.
type Object map[string]any

// UnmarshalJSON reads numbers as json.Number.
func (o *Object) UnmarshalJSON(text []byte) error {
	return decode(text, (*map[string]any)(o))
}

func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// JSON marshals a value, and panics if the calling test gave it one that has no JSON form.
func JSON(value any) []byte {
	return must(json.Marshal(value))
}

// JSONLines marshals events one a line.
func JSONLines(events []Event) []byte {
	var lines []byte
	for _, event := range events {
		lines = append(append(lines, JSON(event)...), '\n')
	}
	return lines
}

// must is for errors that only a mistake in a test or a generator can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
