package api

import (
	"encoding/json"
	"time"

	"github.com/daybook/daybook/id"
)

// An Event is something that happened to a subject. Only Type is required.
type Event struct {
	// ID is minted by the book. It must be zero in an append.
	ID id.ID `json:"id,omitzero" doc:"Given by the book. Leave it out of an append"`
	// Subject is what the event is about. If empty, the event starts a subject named by its id.
	Subject string `json:"subject,omitempty" doc:"What the event is about. Without one, it starts a subject named by its id"`
	Type    string `json:"type"`
	// At is when the writer claims it happened. It defaults to when it was recorded.
	At    time.Time `json:"at,omitzero" doc:"When it happened. It defaults to when it was recorded"`
	Actor string    `json:"actor,omitempty"`
	// Key makes the append idempotent: a second event under it is never applied.
	Key string `json:"key,omitempty" doc:"Makes a retry harmless. An event with moves needs one"`
	// Data is a JSON object. Numbers keep every digit.
	Data json.RawMessage `json:"data,omitempty"`
	// Moves need a Key.
	Moves []Move `json:"moves,omitempty"`

	// Expect makes the append conditional on the subject having exactly so many events. It is not stored.
	Expect *int64 `json:"expect,omitempty" doc:"Append only if the subject has exactly so many events"`
	// If makes the append conditional on a guard being true of the subject. It is not stored.
	If string `json:"if,omitempty" doc:"Append only if this guard is true of the subject"`
}

// A Move takes a positive amount of an asset, in minor units, from one account
// to another. Only accounts under world/ may go below zero.
type Move struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Asset  string `json:"asset"`
	Amount int64  `json:"amount" minimum:"1" doc:"In minor units"`
}

// AppendOptions adjust AppendJSON.
type AppendOptions struct {
	// Each judges every event alone, as AppendEach does.
	Each bool
}

// A Verdict is what became of one event of an append.
type Verdict string

// The verdicts. Only Applied and Replayed are successes.
const (
	Applied      Verdict = "applied"      // stored now
	Replayed     Verdict = "replayed"     // stored earlier under the same key
	KeyReused    Verdict = "key_reused"   // the key names an event with other content
	Conflict     Verdict = "conflict"     // Expect, If or a require guard did not hold
	Insufficient Verdict = "insufficient" // an account would fall below zero
	Malformed    Verdict = "malformed"    // anything else that is wrong with the event
	Aborted      Verdict = "aborted"      // another event of the same atomic call was refused
)

// OK reports whether the event is in the book.
func (v Verdict) OK() bool { return v == Applied || v == Replayed }

// A Result is the answer for one event of an append.
type Result struct {
	Verdict Verdict `json:"verdict" enum:"applied,replayed,key_reused,conflict,insufficient,malformed,aborted"`
	// ID and Subject are those of the stored event, for a success.
	ID      id.ID  `json:"id,omitzero"`
	Subject string `json:"subject,omitempty"`
	// Detail gives the cause of a refusal.
	Detail string `json:"detail,omitempty"`
}

// A Balance is what one account holds of one asset.
type Balance struct {
	Account string `json:"account"`
	Asset   string `json:"asset"`
	Balance int64  `json:"balance"`
}

// An Entry is one move as one of its two accounts sees it.
type Entry struct {
	ID      id.ID     `json:"id"`
	At      time.Time `json:"at"`
	Subject string    `json:"subject"`
	Type    string    `json:"type"`
	// Other is the account on the other side.
	Other string `json:"other"`
	Asset string `json:"asset"`
	// Amount is negative when value left the account.
	Amount int64 `json:"amount"`
	// Balance is the account's balance in the asset after this move.
	Balance json.Number `json:"balance"`
}
