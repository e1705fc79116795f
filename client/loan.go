package client

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
)

// A loan is a request's body in memory that its owner wants back. A transport
// may still be reading after the answer has come, and is then refused.
type loan struct {
	mu      sync.Mutex
	content []byte
	ended   bool
}

var errLoanEnded = errors.New("the call has returned")

func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

// smallBody is the most that is copied, since only from a bytes.Reader does a body share a packet with its headers.
const smallBody = 4 << 10

// attach makes the loan a request's body.
func (l *loan) attach(request *http.Request) {
	open := func() io.Reader { return &loanReader{loan: l} }
	if len(l.content) <= smallBody {
		own := slices.Clone(l.content)
		open = func() io.Reader { return bytes.NewReader(own) }
	}
	if len(l.content) > 0 {
		request.ContentLength, request.Body = int64(len(l.content)), io.NopCloser(open())
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(open()), nil }
	}
}

type loanReader struct {
	*loan
	read int
}

func (r *loanReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.read == len(r.content):
		return 0, io.EOF
	case r.ended:
		return 0, errLoanEnded
	}
	n := copy(p, r.content[r.read:])
	r.read += n
	return n, nil
}
