package stages_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/lists"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/stages"
	"github.com/daybook/daybook/internal/vfs"
)

func appendEvent(dst []byte, subject, kind string, at time.Time, data string) []byte {
	return fmt.Appendf(dst, `{"subject":%q,"type":%q,"at":%q,"data":{%s}}`+"\n", subject, kind, at.Format(time.RFC3339Nano), data)
}

// checkBoard compares the index with a fresh fold.
func (b *book) checkBoard() api.Board {
	b.t.Helper()
	got, want := b.board(api.Clocks{}), b.board(api.Clocks{Now: b.now})
	if !reflect.DeepEqual(got, want) {
		b.t.Fatalf("the index gives %v, a fresh fold %v", got, want)
	}
	return got
}

func TestDeadlineFlipsExactly(t *testing.T) {
	b := newBook(t, "", 0)
	must.Get(b.SetProcess(orders.Process))
	b.add(appendEvent(appendEvent(nil, "o", "placed", b.now, `"amount":5`), "o", "paid", b.now, `"paid":5`))
	due := b.now.Add(48 * time.Hour)
	for _, restart := range []bool{false, true} {
		for _, offset := range []time.Duration{-time.Millisecond, time.Millisecond, -1, 0} {
			if b.now = due.Add(offset); restart {
				b.restart()
			}
			late := must.Get(b.subjects(api.SubjectQuery{Stage: "late"}))
			if onBoard := b.board(api.Clocks{}).Stages[5].Reached; (len(late) == 1) != (offset >= 0) || onBoard != int64(len(late)) {
				t.Errorf("%v from the deadline, %v are late, and %d on the board", offset, late, onBoard)
			}
		}
	}
}

// The book spans several pages and blocks, and is read while its orders are under way.
func TestOrdersAcrossPages(t *testing.T) {
	var lines bytes.Buffer
	must.Do(orders.Write(&lines, 60_000, 2))
	events := bytes.SplitAfter(lines.Bytes(), []byte("\n"))
	b := newBook(t, "", 16384)
	must.Get(b.SetProcess(orders.Process))
	b.add(bytes.Join(events[:58_000], nil))
	b.now = time.Date(2026, 6, 25, 0, 0, 0, 0, time.UTC)
	for more := range slices.Chunk(events[58_000:60_000], 200) {
		b.checkBoard()
		b.now = b.now.Add(24 * time.Hour)
		b.add(bytes.Join(more, nil))
	}
	board := b.checkBoard()
	if b.Looked() == 0 || b.Looked() > 20_000 {
		t.Errorf("catching up on 2,000 events folded %d", b.Looked())
	}
	if rebuilt := b.verify(); rebuilt != nil {
		t.Errorf("verify rebuilt %v", rebuilt)
	}
	if size := must.Get(b.options.FS.Size(b.indexFile())); size > 2*board.Subjects {
		t.Errorf("the index takes %d bytes for %d subjects", size, board.Subjects)
	}

	s, ctx, now, afresh := must.Get(b.Snapshot()), t.Context(), b.now.UnixNano(), api.Clocks{Now: b.now}
	defer s.Release()
	sampled, exact := must.Get(b.SampledDwell(ctx, s, now)), must.Get(b.Dwell(ctx, s, afresh, now))
	for i, stage := range board.Stages {
		for _, q := range []api.SubjectQuery{{}, {List: api.List{Newest: true, Limit: 300}}, {Where: "amount > 9000", List: api.List{Limit: 20}}} {
			q.Stage = stage.Name
			got := must.Get(b.subjects(q))
			if q.Clocks = afresh; !reflect.DeepEqual(got, must.Get(b.subjects(q))) {
				t.Errorf("the index and a fresh fold list different subjects for %+v", q)
			}
		}
		if !reflect.DeepEqual(must.Get(b.Waiting(ctx, s, stage.Name, api.Clocks{}, now, 5, 20)), must.Get(b.Waiting(ctx, s, stage.Name, afresh, now, 5, 20))) {
			t.Errorf("the index and a fresh fold have different subjects waiting in %s", stage.Name)
		}
		if sampled[i].Subjects != exact[i].Subjects || (sampled[i].Median-exact[i].Median).Abs() > exact[i].Median/20 {
			t.Errorf("the sample gives %+v, all subjects %+v", sampled[i], exact[i])
		}
	}
	if delivered := sampled[3]; delivered.Sample >= delivered.Subjects {
		t.Errorf("no sample was taken: %+v", delivered)
	}
}

func TestIndexFile(t *testing.T) {
	b := newBook(t, "", 0)
	b.addOrders(2000)
	if rebuilt := b.verify(); rebuilt != nil {
		t.Errorf("verify rebuilt %v, which was never made", rebuilt)
	}
	want := b.checkBoard()
	fs, file := b.options.FS, b.indexFile()
	sound := must.Get(fs.ReadFile(file))

	b.Misfile()
	b.restart()
	if reflect.DeepEqual(b.board(api.Clocks{}), want) {
		t.Fatal("a restart did not use the file")
	}
	if rebuilt := b.verify(); !slices.Equal(rebuilt, []string{file}) || !reflect.DeepEqual(b.board(api.Clocks{}), want) {
		t.Errorf("verify rebuilt %v, and left the board %v", rebuilt, b.board(api.Clocks{}))
	}
	for i := 0; i < len(sound); i += 7 {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		must.Do(vfs.ReplaceDerived(fs, file, flipped))
		b.attach()
		if i%2 == 0 && b.verify() == nil {
			t.Errorf("verify missed a flipped bit in byte %d", i)
		}
		if got := b.board(api.Clocks{}); !reflect.DeepEqual(got, want) || !bytes.Equal(must.Get(fs.ReadFile(file)), sound) {
			t.Fatalf("a flipped bit in byte %d gives %v, or stays in the file", i, got)
		}
	}
}

// A book that is restored and goes on has the same History, and other events.
func TestIndexOfOtherEventsIsNotUsed(t *testing.T) {
	var books [2]*book
	var snapshots [2]*snapshot.Snapshot
	for i, kind := range []string{"placed", "cancelled"} {
		b := newBook(t, "", 0)
		b.now = b.now.Add(time.Duration(i) * time.Second)
		must.Get(b.SetProcess(orders.Process))
		b.add(appendEvent(nil, "o", kind, b.now, ""))
		books[i], snapshots[i] = b, must.Get(b.Snapshot())
		defer snapshots[i].Release()
	}
	books[0].checkBoard()
	restored := *snapshots[1]
	restored.History = snapshots[0].History
	got := must.Get(stages.NewIndex(books[0].Files()).Board(t.Context(), &restored, api.Clocks{}, books[1].now.UnixNano()))
	if want := books[1].checkBoard(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestZoneChangeRefolds(t *testing.T) {
	b := newBook(t, "", 0)
	must.Get(b.SetProcess(`{name: p, stages: [{name: due, when: "elapsed(day, 0s)"}]}`))
	b.add(appendEvent(nil, "o", "set", b.now, `"day":"2027-01-01"`))
	inUTC := b.checkBoard().Stages[0].Reached
	must.Do(b.Alter(api.Settings{Zone: "America/New_York"}))
	b.restart()
	if inNewYork := b.checkBoard().Stages[0].Reached; inUTC != 1 || inNewYork != 0 {
		t.Errorf("at midnight UTC the day has begun for %d in UTC and %d in New York", inUTC, inNewYork)
	}
}

func TestLongHistoryStaysLinear(t *testing.T) {
	const events, rounds = 1_000_000, 300
	b := newBook(t, "", 1<<18)
	must.Get(b.SetProcess(`{name: p, stages: [
		{name: even, when: 'sum(n) == 0'},
		{name: after_a, when: 'type == "a"'},
		{name: quiet, when: 'elapsed(last("a"), 1h)'}]}`))
	start := b.now
	var batch row.Batch
	for i := range events {
		batch.Add(&row.Fields{Subject: []byte("long"), Type: []byte("b"), At: start.UnixNano() - int64(events-i)*1e9}, nil)
		if len(batch.Items) == row.MaxCallEvents {
			b.addBatch(&batch)
			batch.Reset()
		}
	}
	b.add(appendEvent(nil, "long", "a", start.AddDate(1, 0, 0), ""))
	b.board(api.Clocks{})

	random := rand.New(rand.NewPCG(1, 1))
	for i := range rounds {
		b.now = b.now.Add(time.Second)
		older := must.Get(b.Snapshot())
		backdated := b.now.Add(-time.Duration(random.IntN(2)*random.IntN(200)) * time.Second)
		b.add(appendEvent(nil, "long", "a", backdated, fmt.Sprintf(`"n":%d`, 1-i%2*2)))
		if even := b.board(api.Clocks{}).Stages[0].Reached; even != int64(i%2) {
			t.Fatalf("after %d events the sum is zero for %d subjects", i+1, even)
		}
		if even := must.Get(b.Board(t.Context(), older, api.Clocks{}, b.now.UnixNano())).Stages[0].Reached; even != int64(1-i%2) {
			t.Fatalf("before event %d the sum is zero for %d subjects", i+1, even)
		}
		older.Release()
	}
	b.checkBoard()
	if b.Looked() > events+rounds*1000 {
		t.Errorf("catching up %d times folded %d events", rounds, b.Looked())
	}
}

func TestSubjectsWhoseHashesCollide(t *testing.T) {
	var a, z string
	for seen, i := map[uint32]string{}, 0; a == ""; i++ {
		z = fmt.Sprint("s", i)
		hash := uint32(row.Hash([]byte(z)))
		a, seen[hash] = seen[hash], z
	}
	b := newBook(t, "", 2)
	for _, subject := range []string{a, z, z, "other", a, z, a, a} {
		b.add(appendEvent(nil, subject, "seen", b.now, ""))
	}
	rows := must.Get(read(b, func(s *snapshot.Snapshot, now int64) ([]api.Row, error) {
		return lists.Collect(b.Select(t.Context(), s, "subject, count()", api.SubjectQuery{}, now))
	}))
	var got []string
	for _, row := range rows {
		got = append(got, string(reference.JSON(row.Values)))
	}
	if want := []string{`["` + a + `",4]`, `["` + z + `",3]`, `["other",1]`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestConcurrentReadersSeeTheirOwnSnapshots(t *testing.T) {
	b := newBook(t, "", 64)
	must.Get(b.SetProcess(orders.Process))
	var readers sync.WaitGroup
	for i := range 200 {
		b.add(appendEvent(nil, fmt.Sprint("o", i), "placed", b.now, ""))
		s := must.Get(b.Snapshot())
		readers.Go(func() {
			defer s.Release()
			time.Sleep(time.Duration(i%7) * 100 * time.Microsecond)
			now := b.now.UnixNano() - int64(i%2)
			if board, err := b.Board(t.Context(), s, api.Clocks{}, now); err != nil || board.Subjects != int64(i+1) || board.Postdated != int64(i%2*(i+1)) {
				t.Errorf("reader %d got %v, %v", i, board, err)
			}
			// A consumer may ask again from inside a list.
			list := b.Subjects(t.Context(), s, api.SubjectQuery{List: api.List{Limit: 1}}, now)
			for _, err := range list {
				must.Do(err)
				must.Get(b.Count(t.Context(), s, api.SubjectQuery{}, now+1))
			}
		})
	}
	readers.Wait()
}

func TestWithoutAProcess(t *testing.T) {
	b := newBook(t, "Europe/Rome", 0)
	for _, kind := range []string{"opened", "closed"} {
		b.now = b.now.Add(time.Hour)
		b.add(appendEvent(appendEvent(nil, "a", kind, b.now, `"team":{"name":"x"}`), "b", kind, b.now, ""))
	}
	s, ctx, now := must.Get(b.Snapshot()), t.Context(), b.now.UnixNano()
	defer s.Release()
	if _, err := b.Board(ctx, s, api.Clocks{}, now); !errors.Is(err, api.ErrNotFound) || !strings.Contains(err.Error(), "process set") {
		t.Errorf("the board gives %v", err)
	}
	if list := must.Get(b.subjects(api.SubjectQuery{})); len(list) != 2 || list[0].Subject != "a" || len(list[0].Reached) != 0 {
		t.Errorf("the subjects are %v", list)
	}
	if story := must.Get(stages.Show(ctx, s, "a", api.Clocks{}, now)); len(story.Timeline) != 2 {
		t.Errorf("the story is %v", story)
	}
	table := must.Get(b.Stats(ctx, s, api.StatsQuery{Select: "count(), avg(last() - opened())", By: "path()"}, now))
	if got := string(reference.JSON(table.Rows)); got != `[["opened, closed",2,3600]]` {
		t.Errorf("the stats are %s", got)
	}
	rows := must.Get(lists.Collect(b.Select(ctx, s, "team, day(opened()), day(team)", api.SubjectQuery{List: api.List{Sort: "team.name", Limit: 1}}, now)))
	if got := string(reference.JSON(rows[0].Values)); got != `[{"name":"x"},"2027-01-01T00:00:00+01:00",null]` {
		t.Errorf("the selected values are %s", got)
	}
	board := b.board(api.Clocks{Process: must.Get(stages.Draft(ctx, s, "drafted"))})
	if last := board.Stages[len(board.Stages)-1]; board.Process != "drafted" || last.Name != "closed" || last.Current != 2 {
		t.Errorf("the draft's board is %v", board)
	}
}

func TestRefusals(t *testing.T) {
	b := newBook(t, "", 0)
	b.addOrders(100)
	foreign := api.Bound{ID: id.ID{Brand: id.Brand{'Z', 'Z', 'Z'}, N: 1}}
	for want, q := range map[string]api.SubjectQuery{
		"placed, paid":  {Stage: "payed"},
		"column 9":      {Where: "amount >"},
		"unknown stage": {Where: `reached("gone")`},
		"sort":          {List: api.List{Sort: "amount +"}},
		"limit":         {List: api.List{Limit: -1}},
		"ZZZ":           {List: api.List{FromID: foreign}},
		"brand":         {Clocks: api.Clocks{KnownAt: foreign}},
		"line 1":        {Clocks: api.Clocks{Process: "stages: 3"}},
		"no process":    {Stage: "paid", Clocks: api.Clocks{KnownAt: api.Bound{Time: b.now.Add(-time.Hour)}}},
	} {
		if _, err := b.subjects(q); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want it invalid with %q", q, err, want)
		}
	}

	s := must.Get(b.Snapshot())
	defer s.Release()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, clocks := range []api.Clocks{{}, {Now: b.now}} {
		if _, err := b.Board(ctx, s, clocks, b.now.UnixNano()); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled board gives %v", err)
		}
	}
	b.checkBoard()
}
