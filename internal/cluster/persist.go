package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// patience outlasts an election, which starts 4 to 9 seconds after a leader falls silent.
	patience = 15 * time.Second
	// Attempts are short, so that a new leader is soon found, until it seems that the old one is only slow.
	shortestAttempt, longestAttempt = 700 * time.Millisecond, 3 * time.Second
	slowAfter                       = 10 * time.Second
	// moveAfter is how long JetStream may be silent before another node is considered.
	moveAfter = 2 * time.Second
	// rollCall is how long the nodes have to show that they are within reach.
	rollCall = 300 * time.Millisecond
)

// persist repeats a request until it is answered, or fails with api.ErrUnavailable.
func (c *Cluster) persist(ctx context.Context, request func(context.Context) error) error {
	start, limit := time.Now(), shortestAttempt
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		attempt, cancel := context.WithTimeout(ctx, limit)
		stop := func() bool { return false }
		if pause > time.Millisecond {
			// A request that went to the lost leader will never be answered.
			stop = context.AfterFunc(c.election.Load().ended, cancel)
		}
		err := request(attempt)
		stop()
		cancel()
		if err == nil || errors.Is(err, errRefused) {
			c.answered.Store(new(time.Now()))
			return err
		}
		waited := time.Since(start)
		if waited > c.options.Patience || !sleep(ctx, pause) {
			return unavailable(err)
		}
		if waited > slowAfter {
			limit = longestAttempt
		}
		if waited > moveAfter {
			c.moveOn()
		}
	}
}

type election struct {
	ended context.Context
	end   context.CancelFunc
}

// hearElections only saves time, so nothing depends on the account being allowed to.
func (c *Cluster) hearElections() error {
	next := func(*nats.Msg) {
		e := new(election)
		e.ended, e.end = context.WithCancel(context.Background())
		if old := c.election.Swap(e); old != nil {
			old.end()
		}
	}
	next(nil)
	_, err := c.conn.Subscribe("$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.*", next)
	return err
}

// moveOn leaves a node that answers pings but is cut off from the others. To leave a
// sound one during an election would lose other requests, and might lead to the node that failed.
func (c *Cluster) moveOn() {
	last := c.answered.Load()
	if time.Since(*last) > moveAfter && c.answered.CompareAndSwap(last, new(time.Now())) && c.conn.IsConnected() && len(c.conn.Servers()) > 1 && !c.reachesMost() {
		_ = c.conn.ForceReconnect() // the request that is failing will say so
	}
}

// reachesMost asks a question that every node answers for itself, and to any account.
func (c *Cluster) reachesMost() bool {
	inbox, err := c.conn.SubscribeSync(c.conn.NewInbox())
	if err != nil {
		return false
	}
	defer func() { _ = inbox.Unsubscribe() }() // it fails only if the subscription is gone already
	err = c.conn.PublishRequest("$SYS.REQ.ACCOUNT.PING.STATZ", inbox.Subject, []byte(`{"include_unused":true}`))
	for answers, deadline := 0, time.Now().Add(rollCall); err == nil && answers <= max(c.replicas/2, 1); answers++ {
		_, err = inbox.NextMsg(time.Until(deadline))
	}
	return err == nil
}
