package replica_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/horizon"
	"github.com/daybook/daybook/internal/doc"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/storetest"
)

var plain, handover = api.SyncOptions{}, api.SyncOptions{Handover: true}

func move(key, from, to string) string {
	return `{"type":"paid","key":"` + key + `","moves":[{"from":"` + from + `","to":"` + to + `","asset":"EUR","amount":5}]}`
}

func TestACopiedDirectory(t *testing.T) {
	for name, write := range map[string]func(original, copied *site){
		"only the copy wrote": func(_, c *site) { c.add(`{"type":"copy"}`) },
		"the copy wrote last": func(o, c *site) { o.add(`{"type":"original"}`); c.add(`{"type":"copy"}`) },
		"the original wrote last": func(o, c *site) {
			c.add(`{"type":"copy"}`)
			time.Sleep(2 * time.Millisecond)
			o.add(`{"type":"original"}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			original := newSite(t)
			original.add(`{"type":"shared"} {"type":"shared"}`)
			third, fourth := original.clone(), original.clone()
			copied := original.copy()
			write(original, copied)
			original.stops(copied, plain, "one is a copy of the other's directory")
			third.add(`{"type":"third"}`)
			third.sync(copied, plain)
			third.stops(original, plain, "directory was copied")

			want := len(original.events()) + 2
			original.carryOver(third)
			third = original.clone()
			third.sync(fourth, plain)
			if original.sync(fourth, plain); len(fourth.events()) != want {
				t.Errorf("after the mending there are %s", text(fourth.events()))
			}
		})
	}
}

func TestOneIDWithTwoContents(t *testing.T) {
	for why, write := range map[string]func(s *site, n string){
		"hold different events": func(s *site, n string) { s.add(`{"subject":"s","type":"t","data":{"n":"` + n + `"}}`) },
		"two different records": func(s *site, n string) {
			must.Get(s.book().SetProcess(t.Context(), "name: "+n+"\nstages: [{name: s}]"))
		},
	} {
		original := newSite(t)
		one, other := original.clone(), original.clone()
		frozen := engine.Options{Now: func() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }}
		for n, s := range map[string][2]*site{"a": {original, one}, "b": {original.copy(), other}} {
			must.Do(s[0].store.Close())
			s[0].store = storetest.Open(t, s[0].dir, frozen)
			write(s[0], n)
			s[0].sync(s[1], plain)
		}
		one.stops(other, plain, why)
	}
}

func TestTwoHomes(t *testing.T) {
	home := newSite(t)
	home.add(move("fund", "world/card", "escrow"))
	heir, rival, witness := home.clone(), home.clone(), home.clone()
	must.Do(errors.Join(heir.book().Promote(t.Context()), rival.book().Promote(t.Context())))
	home.stops(heir, plain, "--handover")
	heir.stops(rival, plain, "--handover")
	heir.add(move("one", "escrow", "ana"))
	heir.sync(witness, plain)
	home.stops(witness, plain, "--handover")

	late := home.clone()
	home.add(move("two", "escrow", "raj"))
	home.stops(heir, handover, "could overdraw")
	home.sync(late, plain)
	late.stops(witness, handover, "could overdraw")
	// A move that slips in after the comparison is caught too.
	parcel := must.Get(heir.book().Engine.Parcel(must.Get(home.book().Engine.Summary()).Holding, false))
	if _, err := home.book().Receive(&parcel); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a home that lacks a move was accepted: %v", err)
	}
	if s := heir.carryOver(home); s.Applied != 0 || s.Replayed != 1 || s.Rejected != 1 {
		t.Errorf("carrying over the second payout gave %+v", s)
	}
}

func TestStrangers(t *testing.T) {
	a := newSite(t)
	a.stops(newSite(t), plain, "started apart")
	b := a.clone()
	a.add(`{"type":"must not travel before every book is checked"}`)
	must.Get(a.store.Create(t.Context(), "tickets", api.Settings{}))
	must.Get(b.store.Create(t.Context(), "tickets", api.Settings{}))
	a.stops(b, plain, "created apart")
	must.Do(b.store.Drop(t.Context(), "tickets"))
	must.Get(b.store.Create(t.Context(), "ticks", api.Settings{Brand: "TIC"}))
	a.stops(b, plain, "the brand TIC belongs to")
	must.Do(b.store.Drop(t.Context(), "ticks"))
	a.sync(b, plain)
	must.Do(a.store.Drop(t.Context(), bookName))
	a.stops(b, plain, "has been dropped")
}

func TestRetention(t *testing.T) {
	now, uptime := time.Now(), time.Duration(0)
	keeper := newSite(t)
	keeper.add(`{"type":"old","key":"old"}`)
	dropper := keeper.clone()
	keeper.add(`{"type":"old too"}`)
	must.Do(dropper.store.Close())
	dropper.store = storetest.Open(t, dropper.dir, engine.Options{Inline: true, Now: func() time.Time { return now }, Elapsed: func() time.Duration { return uptime }})
	keeper.sync(dropper, plain)
	book := dropper.book()
	must.Do(book.Alter(t.Context(), api.Settings{Horizon: new(must.Get(horizon.Outliving(time.Minute))), Retain: new(time.Hour)}))
	must.Do(book.Compact(t.Context()))
	keeper.add(`{"type":"recent","key":"recent"}`)
	now, uptime = now.Add(48*time.Hour), uptime+10*time.Minute
	keeper.sync(dropper, plain)
	// The clock has leapt, but the key that just came is inside its horizon. The first was stored under Never.
	if must.Do(book.Engine.Tick()); len(dropper.events()) != 3 {
		t.Fatalf("live keys were dropped, leaving %s", text(dropper.events()))
	}
	uptime += 3 * time.Minute
	if must.Do(book.Engine.Tick()); dropper.add(`{"type":"recent","key":"recent"}`)[0].Verdict != api.Replayed {
		t.Fatal("a key that a sync brought was forgotten early")
	}
	uptime += 2 * time.Minute
	must.Do(book.Engine.Tick())
	if r := keeper.sync(dropper, plain); r.Sent != 0 || len(dropper.events()) != 2 || len(keeper.events()) != 3 {
		t.Fatalf("after %+v, the book with retention has %s", r, text(dropper.events()))
	}
	keeper.add(move("m", "world/card", "escrow"))
	keeper.stops(dropper, plain, "--retain forever")
	must.Do(book.Alter(t.Context(), api.Settings{Retain: new(time.Duration(0))}))
	keeper.sync(dropper, plain)
}

func TestMalformedParcels(t *testing.T) {
	home := newSite(t)
	paid := home.add(move("m", "world/card", "escrow"))[0].ID.N
	other := home.clone()
	other.add(`{"subject":"s","type":"t","key":"k","data":{"a":[1.5,{"b":"text"},null],"big":1e400}} {"type":"u"}`)
	book := home.book()
	before := must.Get(book.Engine.Summary())
	sound := must.Get(other.book().Engine.Parcel(before.Holding, true))
	first, _ := doc.Sized(sound.Rows)
	edited := func(edit func(f *row.Fields)) engine.Parcel {
		var f row.Fields
		row.Row(first).Split(&f)
		edit(&f)
		return engine.Parcel{After: sound.After, Rows: doc.AppendSized(nil, f.Append(nil))}
	}
	decreed := func(d engine.Decree) engine.Parcel {
		d.ID, d.Rank = row.Row(first).ID(), 1
		return engine.Parcel{After: sound.After, Decrees: []engine.Decree{d}, Rows: sound.Rows}
	}
	node := other.store.Engine.Node()
	for name, parcel := range map[string]engine.Parcel{
		"cut short":      {Rows: sound.Rows[:len(sound.Rows)-3]},
		"repeated":       {Rows: slices.Concat(sound.Rows, sound.Rows)},
		"after a gap":    {Rows: sound.Rows, After: engine.Vector{node: 5}},
		"no type":        edited(func(f *row.Fields) { f.Type = nil }),
		"bad text":       edited(func(f *row.Fields) { f.Subject = []byte{0xff} }),
		"long key":       edited(func(f *row.Fields) { f.Key = []byte(strings.Repeat("k", 2000)) }),
		"a key twice":    edited(func(f *row.Fields) { f.Data = slices.Concat(f.Data, f.Data) }),
		"too late":       edited(func(f *row.Fields) { f.At = 1<<63 - 1 }),
		"negative id":    edited(func(f *row.Fields) { f.ID = -f.ID }),
		"our node":       edited(func(f *row.Fields) { f.ID = paid + 1<<22 }),
		"falsely erased": edited(func(f *row.Fields) { f.Erase() }),
		"moves": edited(func(f *row.Fields) {
			f.Moves = f.Moves.Append(row.Move{From: []byte("escrow"), To: []byte("b"), Asset: []byte("EUR"), Amount: 9})
		}),
		"bad zone":        decreed(engine.Decree{Zone: "Nowhere/Land"}),
		"bad process":     decreed(engine.Decree{Process: "stages: 3"}),
		"bad home":        decreed(engine.Decree{Home: &engine.Home{Node: -1}}),
		"bad duplicates":  decreed(engine.Decree{Duplicates: []byte{0x80}}),
		"a removed move":  decreed(engine.Decree{Duplicates: binary.AppendVarint(binary.AppendVarint(nil, paid), paid-1<<22)}),
		"an empty decree": decreed(engine.Decree{}),
	} {
		if _, err := book.Receive(&parcel); !errors.Is(err, api.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
		if after := must.Get(book.Engine.Summary()); text(after) != text(before) || len(home.events()) != 1 {
			t.Fatalf("%s left %s", name, text(after))
		}
	}

	// Whatever a changed byte makes of an event, the book refuses it or can read it.
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range int64(400) {
		parcel := edited(func(f *row.Fields) { f.ID += i << 22 })
		parcel.Rows[9+rng.IntN(len(parcel.Rows)-9)] = byte(rng.UintN(1 << (1 + rng.UintN(8))))
		if _, err := book.Receive(&parcel); err != nil && !errors.Is(err, api.ErrInvalid) {
			t.Fatal(err)
		}
	}
	if v := must.Get(book.Verify(t.Context())); len(v.Damaged) > 0 || text(home.events()) == "" {
		t.Fatal(v.Damaged)
	}
}
