package wire

// Health is the answer of /healthz.
type Health struct {
	Status string `json:"status"`
}
