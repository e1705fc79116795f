package wire

import "github.com/daybook/daybook/api"

// EraseRequest names the subject to erase. It goes in a body, since URLs end up in logs.
type EraseRequest struct {
	Subject string `json:"subject"`
}

// Erased counts an erased subject's events.
type Erased struct {
	Events int64 `json:"events"`
}

// ErasureList is the subjects that a book has erased.
type ErasureList struct {
	Erasures []api.Erasure `json:"erasures"`
}
