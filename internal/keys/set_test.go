package keys

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/daybook/daybook/horizon"
)

// A book drives a Schedule and a Set as the engine does.
type book struct {
	schedule Schedule
	set      Set
	age      time.Duration
	next     uint64
}

func hashOf(pos uint64) uint64 { return (pos + 1) * 0x9e3779b97f4a7c15 }

func (b *book) setWindow(window time.Duration) horizon.Horizon {
	h, _ := horizon.Outliving(window) // a window of 0 gives Never
	b.schedule.SetHorizon(h, b.age, b.next)
	b.set.Follow(&b.schedule)
	return h
}

// store adds a key before the set follows the tick, which is the harder order.
func (b *book) store(lasting bool) uint64 {
	if b.schedule.Due(b.age) {
		b.schedule.Tick(b.age, b.next)
		defer b.set.Follow(&b.schedule)
	}
	b.set.Add(hashOf(b.next), b.next, lasting)
	if !lasting {
		b.schedule.Count(1)
	}
	b.next++
	return b.next - 1
}

func (b *book) waitUntil(age time.Duration) {
	b.age = age
	if next, ok := b.schedule.Next(); ok && next <= age {
		b.schedule.Tick(age, b.next)
		b.set.Follow(&b.schedule)
	}
}

func (b *book) has(pos uint64) bool { return slices.Contains(b.set.Find(hashOf(pos), nil), pos) }

func TestKeysAroundARotation(t *testing.T) {
	for _, offset := range []time.Duration{-1, 0, 1} {
		var b book
		h := b.setWindow(time.Hour)
		b.store(false)
		stored := h.Interval() + offset
		b.waitUntil(stored)
		key, imported := b.store(false), b.store(true)
		if b.waitUntil(stored + h.Guaranteed()); !b.has(key) {
			t.Errorf("offset %v: gone within the guarantee", offset)
		}
		if b.waitUntil(stored + h.Length()); b.has(key) || !b.has(imported) {
			t.Errorf("offset %v: after Length, key held %v, imported key held %v", offset, b.has(key), b.has(imported))
		}
		if _, timer := b.schedule.Next(); timer || b.schedule.Held() != 0 || b.schedule.Forgotten() != 2 {
			t.Errorf("offset %v: left with %+v", offset, b.schedule)
		}
	}
}

func TestAWeekOfTradingStaysFlat(t *testing.T) {
	var b book
	h := b.setWindow(2 * time.Hour)
	perLength := int(h.Length() / time.Second)
	for age := time.Duration(0); age < 7*24*time.Hour; age += time.Second {
		b.waitUntil(age)
		b.store(false)
		if age%time.Hour == 0 && (b.set.Bytes() > 20*perLength || b.schedule.Held() > uint64(perLength) || len(b.schedule.Generations) > 10) {
			t.Fatalf("at %v: %d bytes for %+v", age, b.set.Bytes(), b.schedule)
		}
	}
}

func TestChangesOfHorizonKeepEveryPromise(t *testing.T) {
	windows := []time.Duration{0, 1, 10, 100, 1000, 1 << 60}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var b book
		var h horizon.Horizon
		var storedAt, promised []time.Duration
		for range 400 {
			switch rng.IntN(12) {
			case 0:
				// Low seeds avoid the horizons that would make every key last.
				if h = b.setWindow(windows[1+rng.IntN(4)]); seed > 30 {
					h = b.setWindow(windows[rng.IntN(len(windows))])
				}
				for pos := range promised {
					if b.schedule.Holds(uint64(pos)) {
						promised[pos] = max(promised[pos], h.Guaranteed())
					}
				}
			case 1, 2, 3, 4:
				b.waitUntil(b.age + time.Duration(rng.IntN(100)))
			default:
				b.store(false)
				storedAt, promised = append(storedAt, b.age), append(promised, h.Guaranteed())
			}
			for pos := range b.next {
				if b.has(pos) != b.schedule.Holds(pos) || !b.has(pos) && b.age-storedAt[pos] < promised[pos] {
					t.Fatalf("seed %d: key %d, stored at %d for %d, held %v at %d", seed, pos, storedAt[pos], promised[pos], b.has(pos), b.age)
				}
			}
		}
		checkReload(t, &b, rng)
	}
}

// checkReload rebuilds the set from JSON and from keys in any order.
func checkReload(t *testing.T, b *book, rng *rand.Rand) {
	t.Helper()
	var loaded book
	text, err := json.Marshal(b.schedule)
	if err := errors.Join(err, json.Unmarshal(text, &loaded.schedule)); err != nil || !reflect.DeepEqual(loaded.schedule, b.schedule) {
		t.Fatalf("%s came back as %+v, %v", text, loaded.schedule, err)
	}
	loaded.set.Follow(&loaded.schedule)
	for _, pos := range rng.Perm(int(b.next)) {
		loaded.set.Add(hashOf(uint64(pos)), uint64(pos), false)
	}
	var held uint64
	for pos := range b.next {
		if loaded.has(pos) != b.has(pos) {
			t.Fatalf("key %d differs after a reload", pos)
		}
		if b.has(pos) {
			held++
		}
		if loaded.set.Remove(hashOf(pos), pos); loaded.has(pos) {
			t.Fatalf("key %d outlived Remove", pos)
		}
	}
	if b.schedule.Held() != held || b.schedule.Forgotten() != b.next-held {
		t.Fatalf("%d of %d keys are held, but the schedule is %s", held, b.next, text)
	}
}

func TestScheduleStaysSmall(t *testing.T) {
	var b book
	for i := range 1000 {
		b.setWindow(time.Hour + time.Duration(i%7))
		b.store(false)
		b.waitUntil(b.age + time.Second)
	}
	if n := len(b.schedule.Generations); n > maxExpiring+1 || b.schedule.Held() != 1000 || !b.has(0) {
		t.Errorf("%d generations hold %d keys", n, b.schedule.Held())
	}
}
