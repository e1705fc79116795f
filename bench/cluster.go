package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/bucket"
	"github.com/daybook/daybook/internal/cluster"
	"github.com/daybook/daybook/internal/cluster/natstest"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
)

const (
	natsNodes     = 3
	jetStreamName = "JetStream, one message an event"
)

// A site is three synced NATS nodes on this machine, which last for all rounds of a trial.
type site struct {
	nats *natstest.Cluster
	js   jetstream.JetStream
}

// clusterTrial compares one server of a cluster with a program that publishes to the same NATS itself.
func clusterTrial(b *bench, writes func(func(*bench, string) (writer, error), load) func(int) (sample, error)) trial {
	start := sync.OnceValues(func() (s site, err error) {
		if s.nats, err = natstest.Start(filepath.Join(b.scratch, "nats"), natstest.Options{Nodes: natsNodes}); err != nil {
			return s, err
		}
		b.stopNATS = s.nats.Close
		s.js, err = s.nats.Connect(context.Background())
		return s, err
	})
	on := func(create func(site, string) (writer, error)) func(*bench, string) (writer, error) {
		return func(_ *bench, dir string) (writer, error) {
			s, err := start()
			if err != nil {
				return nil, err
			}
			return create(s, dir)
		}
	}
	return trial{
		metrics: appendMetrics("cluster: calls of 1,000 events", target{peer: jetStreamName, times: 10}, target{limit: 10}),
		entrants: []entrant{
			{name: daybookName, run: writes(on(site.join), b.bigCalls())},
			{name: jetStreamName, yardstick: true, run: writes(on(site.publisher), load{writers: 1, perCall: 1, limit: b.writeTime})},
		},
	}
}

// A clusteredBook seals what it has written before it closes, so that its time covers the way to the bucket.
type clusteredBook struct {
	*openedBook
	cluster *cluster.Cluster
}

func (s site) join(dir string) (writer, error) {
	ctx := context.Background()
	blocks, err := bucket.Open(ctx, "file://"+filepath.Join(dir, "bucket"))
	if err != nil {
		return nil, err
	}
	c, err := cluster.Connect(ctx, cluster.Options{
		NATS: cluster.Account{URLs: s.nats.URLs(natstest.User)}, System: cluster.Account{URLs: s.nats.URLs(natstest.System)},
		Name: uniqueName(), Bucket: blocks,
	})
	if err != nil {
		return nil, err
	}
	store, err := local.Join(ctx, filepath.Join(dir, "cache"), engine.Options{}, engine.Membership{Cluster: c})
	if err != nil {
		c.Close()
		return nil, err
	}
	book, err := store.Create(ctx, bookName, api.Settings{})
	if err != nil {
		defer c.Close()
		return nil, errors.Join(err, store.Close())
	}
	return clusteredBook{&openedBook{store, book}, c}, nil
}

func (c clusteredBook) Close() error {
	defer c.cluster.Close()
	return errors.Join(c.book.Compact(context.Background()), c.openedBook.Close())
}

// A publisher sends each event as a message, with its key as the id by which JetStream finds duplicates.
type publisher struct {
	js     jetstream.JetStream
	stream string
}

func (s site) publisher(string) (writer, error) {
	p := publisher{js: s.js, stream: uniqueName()}
	_, err := s.js.CreateStream(context.Background(), jetstream.StreamConfig{Name: p.stream, Replicas: natsNodes})
	return p, err
}

func (p publisher) append(events []api.Event) (applied int, err error) {
	for i := range events {
		data, err := json.Marshal(&events[i])
		if err != nil {
			return applied, err
		}
		ack, err := p.js.Publish(context.Background(), p.stream, data, jetstream.WithMsgID(events[i].Key))
		if err != nil {
			return applied, err
		}
		if !ack.Duplicate {
			applied++
		}
	}
	return applied, nil
}

func (publisher) Close() error { return nil }

func uniqueName() string { return strings.ToLower(rand.Text()) }
