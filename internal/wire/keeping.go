package wire

// Erasure names the subject to erase. It goes in a body, since URLs end up in logs.
type Erasure struct {
	Subject string `json:"subject"`
}

// Erased counts an erased subject's events.
type Erased struct {
	Events int64 `json:"events"`
}
