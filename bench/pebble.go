package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/daybook/daybook/api"
)

const pebbleName = "Pebble"

// A Pebble store has two entries an event:
//
//	'e' subject 0x00 id  ->  at, the lengths of type, actor and key, those three, data
//	'k' key              ->  id
const eventTag, keyTag = 'e', 'k'

func pebbleDatabase() *database {
	return &database{
		name: pebbleName,
		load: loadPebble,
		open: func(_ *bench, dir string) (reader, error) {
			return openPebble(dir, func(o *pebble.Options) { o.ReadOnly = true })
		},
		create: func(_ *bench, dir string) (writer, error) {
			p, err := openPebble(dir, func(*pebble.Options) {})
			if err != nil {
				return nil, err
			}
			return newGroupCommitter(p.commit, func() error { return errors.Join(p.Flush(), p.Close()) }), nil
		},
		serves: func(r *read) bool { return r.bySubject },
	}
}

type pebbleStore struct {
	*pebble.DB
	lastID     int64
	key, value []byte
	order      []int
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openPebble(dir string, adjust func(*pebble.Options)) (*pebbleStore, error) {
	options := &pebble.Options{
		FormatMajorVersion:          pebble.FormatNewest,
		CacheSize:                   4 << 30,
		MemTableSize:                64 << 20,
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       1000,
		LBaseMaxBytes:               512 << 20,
		Logger:                      quietLogger{pebble.DefaultLogger},
	}
	for level := range options.Levels {
		options.Levels[level].FilterPolicy = bloom.FilterPolicy(10)
	}
	adjust(options)
	db, err := pebble.Open(dir, options)
	return &pebbleStore{DB: db}, err
}

func loadPebble(b *bench, dir string) (err error) {
	path, err := b.input()
	if err != nil {
		return err
	}
	p, err := openPebble(dir, func(o *pebble.Options) { o.DisableWAL, o.DisableAutomaticCompactions = true, true })
	if err != nil {
		return err
	}
	defer closeInto(&err, p)
	batch := p.NewBatch()
	err = eachEvent(path, func(_ int64, e *api.Event) error {
		// A batch larger than the memtable is sorted once and flushed as it is.
		if batch.Len() > 256<<20 {
			if err := batch.Commit(pebble.NoSync); err != nil {
				return err
			}
			batch = p.NewBatch()
		}
		return p.put(batch, e)
	})
	return errors.Join(err, batch.Commit(pebble.NoSync), p.Flush(), p.Compact(context.Background(), []byte{0}, []byte{0xff}, true))
}

func (p *pebbleStore) put(batch *pebble.Batch, e *api.Event) error {
	p.lastID++
	p.key = binary.BigEndian.AppendUint64(subjectPrefix(p.key[:0], e.Subject), uint64(p.lastID))
	p.value = binary.LittleEndian.AppendUint64(p.value[:0], uint64(e.At.UnixNano()))
	for _, text := range [...]string{e.Type, e.Actor, e.Key} {
		p.value = binary.AppendUvarint(p.value, uint64(len(text)))
	}
	p.value = append(append(append(append(p.value, e.Type...), e.Actor...), e.Key...), e.Data...)
	if err := batch.Set(p.key, p.value, nil); err != nil || e.Key == "" {
		return err
	}
	return batch.Set(p.keyEntry(e.Key), binary.AppendUvarint(p.value[:0], uint64(p.lastID)), nil)
}

func subjectPrefix(dst []byte, subject string) []byte {
	return append(append(append(dst, eventTag), subject...), 0)
}

func (p *pebbleStore) keyEntry(key string) []byte {
	p.key = append(append(p.key[:0], keyTag), key...)
	return p.key
}

// commit looks the keys up in sorted order, through one iterator and the Bloom
// filters, then writes the new events with one sync.
func (p *pebbleStore) commit(events []api.Event, applied []bool) (err error) {
	p.order = p.order[:0]
	for i := range events {
		p.order = append(p.order, i)
	}
	slices.SortFunc(p.order, func(i, j int) int { return strings.Compare(events[i].Key, events[j].Key) })
	keys, err := p.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return err
	}
	for n, i := range p.order {
		repeated := n > 0 && events[i].Key == events[p.order[n-1]].Key
		applied[i] = !repeated && !keys.SeekPrefixGE(p.keyEntry(events[i].Key))
	}
	if err := keys.Close(); err != nil {
		return err
	}

	batch := p.NewBatch()
	defer closeInto(&err, batch)
	for i := range events {
		if applied[i] {
			if err := p.put(batch, &events[i]); err != nil {
				return err
			}
		}
	}
	return batch.Commit(pebble.Sync)
}

func (p *pebbleStore) prepare(*read) (query, error) { return p.history, nil }

func (p *pebbleStore) history(_ context.Context, arg argument) (result, error) {
	p.key = subjectPrefix(p.key[:0], arg.text)
	p.value = append(append(p.value[:0], p.key...), 0xff)
	entries, err := p.NewIter(&pebble.IterOptions{LowerBound: p.key, UpperBound: p.value})
	if err != nil {
		return nil, err
	}
	var events eventList
	for entries.First(); entries.Valid(); entries.Next() {
		value, err := entries.ValueAndErr()
		if err != nil {
			return nil, errors.Join(err, entries.Close())
		}
		e := decodeValue(value)
		e.Subject, e.ID.N = arg.text, int64(binary.BigEndian.Uint64(entries.Key()[len(p.key):]))
		events = append(events, e)
	}
	return events, entries.Close()
}

func decodeValue(value []byte) api.Event {
	at, value := int64(binary.LittleEndian.Uint64(value)), value[8:]
	var ends [3]int
	total := 0
	for i := range ends {
		length, width := binary.Uvarint(value)
		total, value = total+int(length), value[width:]
		ends[i] = total
	}
	texts := string(value[:total])
	return api.Event{
		At: time.Unix(0, at).UTC(), Data: bytes.Clone(value[total:]),
		Type: texts[:ends[0]], Actor: texts[ends[0]:ends[1]], Key: texts[ends[1]:],
	}
}
