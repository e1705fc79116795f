package cluster

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Without turns, the server that has just written is always the first to write
// again. So one that loses announces a ticket, and the others let it go first.
// Tickets may be lost or late, which costs time and nothing else.
type turns struct {
	ctx     context.Context
	conn    *nats.Conn
	subject string
	heard   chan struct{}

	mu      sync.Mutex
	mine    ticket // its Number is 0 while this server wants no turn
	renewed time.Time
	held    bool
	highest uint64
	others  map[uint64]claim
}

// A ticket with the Number 0 ends its writer's claim.
type ticket struct {
	Writer, Number uint64
	// Life is how long it counts for, unless it is renewed.
	Life time.Duration
}

type claim struct {
	ticket
	expires time.Time
}

const (
	// A ticket's life doubles with each loss, so that a slow writer gets enough.
	shortestLife, longestLife = 500 * time.Millisecond, 8 * time.Second
	renewEvery                = shortestLife / 4
	longestWait               = time.Minute
)

func newTurns(ctx context.Context, conn *nats.Conn, subject string) *turns {
	return &turns{
		ctx: ctx, conn: conn, subject: subject, heard: make(chan struct{}, 1),
		mine: ticket{Writer: rand.Uint64()}, others: map[uint64]claim{},
	}
}

func (t *turns) hear(msg *nats.Msg) {
	var heard ticket
	if _, err := binary.Decode(msg.Data, binary.LittleEndian, &heard); err != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.highest = max(t.highest, heard.Number)
	if heard.Number == 0 {
		delete(t.others, heard.Writer)
	} else if heard.Writer != t.mine.Writer {
		t.others[heard.Writer] = claim{heard, time.Now().Add(heard.Life)}
	}
	signal(t.heard)
}

// announce needs mu.
func (t *turns) announce() {
	t.renewed = time.Now()
	if data, err := binary.Append(nil, binary.LittleEndian, &t.mine); err == nil {
		_ = t.conn.Publish(t.subject, data) // it is a hint
	}
}

// queue takes a ticket, unless this server has one that still counts. It needs mu.
func (t *turns) queue() {
	if t.mine.Number == 0 || time.Since(t.renewed) > longestLife {
		t.highest++
		t.mine.Number, t.mine.Life = t.highest, shortestLife
	}
	t.announce()
}

func (t *turns) lose() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mine.Number != 0 && time.Since(t.renewed) > t.mine.Life {
		t.mine.Life = min(2*t.mine.Life, longestLife)
	}
	t.queue()
}

func (t *turns) renew() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mine.Number != 0 && time.Since(t.renewed) >= renewEvery/2 {
		t.announce()
	}
}

func (t *turns) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mine.Number != 0 && !t.held {
		t.mine.Number = 0
		t.announce()
	}
}

// waits reports whether another server comes first, and if so joins the queue.
func (t *turns) waits() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for writer, other := range t.others {
		switch {
		case time.Now().After(other.expires):
			delete(t.others, writer)
		case t.mine.Number == 0:
			t.queue()
			return true
		case other.Number < t.mine.Number || other.Number == t.mine.Number && writer < t.mine.Writer:
			return true
		}
	}
	return false
}

func (t *turns) yield() {
	for start := time.Now(); t.waits() && time.Since(start) < longestWait && t.ctx.Err() == nil; t.renew() {
		select {
		case <-t.heard:
		case <-time.After(renewEvery):
		}
	}
}

func (t *turns) hold() (release func()) {
	t.mu.Lock()
	t.held = true
	t.queue()
	t.mu.Unlock()
	ctx, stop := context.WithCancel(t.ctx)
	go func() {
		for sleep(ctx, renewEvery) {
			t.renew()
		}
	}()
	t.yield()
	return func() {
		stop()
		t.mu.Lock()
		t.held = false
		t.mu.Unlock()
		t.finish()
	}
}
