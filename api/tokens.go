package api

import "time"

// A Right is what a token allows. Each includes those before it.
type Right string

// The rights.
const (
	Read  Right = "read"  // queries
	Write Right = "write" // appends and imports
	Admin Right = "admin" // settings, processes and upkeep; on all books, tokens too
)

// A Grant is what the holder of a token may do.
type Grant struct {
	// Name is a label for people.
	Name  string `json:"name,omitempty"`
	Right Right  `json:"right" enum:"read,write,admin"`
	// Books are those that the right holds for. None means all.
	Books []string `json:"books,omitempty"`
	// Actor, if set, is the actor of every event that is written with the token.
	Actor string `json:"actor,omitempty"`
}

// A Token lets its holder use a server.
type Token struct {
	ID string `json:"id"`
	Grant
	Created time.Time `json:"created"`
	// Secret is what the holder sends. It is known only when the token is created.
	Secret string `json:"secret,omitempty"`
}
