package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/daybook/daybook"
	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/wire"
)

var (
	loadTime        = flag.Duration("load.time", 3*time.Second, "how long the load test runs")
	loadConnections = flag.Int("load.connections", 500, "how many connections it holds")
	loadRate        = flag.Int("load.rate", 500, "about how many calls it makes a second")
	loadKills       = flag.Int("load.kills", 2, "how often it kills the server")
	loadMemory      = flag.Int64("load.memory", 1024, "the MiB that the server must stay within")
)

// A loadWriter has one connection, and sends each call until it is answered.
type loadWriter struct {
	number int
	url    string
	client http.Client
	// acknowledged holds the id that each of its events was answered with, in order.
	acknowledged     []id.ID
	resent, replayed int
}

// send reports false if the call must be sent again.
func (w *loadWriter) send(ctx context.Context, method, path, key string, body []byte, answer any) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, method, w.url+"/v1/books/load/"+path, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return false, ctx.Err()
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	switch {
	case err != nil || response.StatusCode == http.StatusServiceUnavailable:
		return false, ctx.Err()
	case response.StatusCode != http.StatusOK:
		return false, fmt.Errorf("status %d: %s", response.StatusCode, content)
	}
	return true, json.Unmarshal(content, answer)
}

func (w *loadWriter) insist(ctx context.Context, method, path, key string, body []byte, answer any) error {
	for ; ; w.resent++ {
		if answered, err := w.send(ctx, method, path, key, body, answer); answered || err != nil {
			return err
		}
		time.Sleep(50*time.Millisecond + rand.N(200*time.Millisecond))
	}
}

// call appends 1 to 20 transfers, keyed by their own keys or by the header, and sometimes reads them back.
func (w *loadWriter) call(ctx context.Context) error {
	first, header := len(w.acknowledged), ""
	if rand.N(2) == 0 {
		header = fmt.Sprintf("call-%d-%d", w.number, first)
	}
	events := make([]api.Event, max(1, rand.N(30)-9))
	for i := range events {
		events[i] = api.Event{
			Subject: strconv.Itoa(w.number), Type: "paid", Data: fmt.Appendf(nil, `{"n":%d}`, first+i),
			Moves: []api.Move{{From: "world/bank", To: "shop", Asset: "EUR", Amount: 1}},
		}
		if header == "" {
			events[i].Key = fmt.Sprintf("event-%d-%d", w.number, first+i)
		}
	}
	body, err := json.Marshal(events)
	if err != nil {
		return err
	}
	var answer wire.Appended
	if err := w.insist(ctx, http.MethodPost, "events", header, body, &answer); err != nil {
		return err
	}
	for _, result := range answer.Results {
		if w.acknowledged = append(w.acknowledged, result.ID); result.Verdict == api.Replayed {
			w.replayed++
		}
	}
	if rand.N(4) > 0 {
		return nil
	}
	var count api.Count
	err = w.insist(ctx, http.MethodGet, "events?count&subject="+strconv.Itoa(w.number), "", nil, &count)
	if err == nil && count.Count != int64(first+len(events)) {
		err = fmt.Errorf("writer %d reads %d events after sending %d", w.number, count.Count, first+len(events))
	}
	return err
}

// residentMiB reads the server's own account of its memory, or gives 0.
func residentMiB(url string) int64 {
	response, err := http.Get(url + "/metrics")
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	var most int64
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if name, text, _ := strings.Cut(lines.Text(), " "); name == "process_resident_memory_peak_bytes" || name == "go_memstats_sys_bytes" && most == 0 {
			most, _ = strconv.ParseInt(text, 10, 64)
		}
	}
	return most >> 20
}

func TestLoadWithKills(t *testing.T) {
	owner := newUser(t)
	owner.run("create", "load")
	server := startServer(t, owner.store, "127.0.0.1:0")
	ctx, cancel := context.WithTimeout(t.Context(), *loadTime+2*time.Minute)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()

	var over atomic.Bool
	writers := make([]loadWriter, *loadConnections)
	pause := time.Second * time.Duration(*loadConnections) / time.Duration(*loadRate)
	start := time.Now()
	for i := range writers {
		w := &writers[i]
		w.number, w.url, w.client.Transport = i, server.url, new(http.Transport)
		group.Go(func() {
			defer w.client.CloseIdleConnections()
			for !over.Load() && ctx.Err() == nil {
				// Calls come in bursts, so that a kill finds many in flight.
				time.Sleep(pause - time.Since(start)%pause)
				if err := w.call(ctx); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	var peaks []int64
	for kills := 0; ; kills++ {
		time.Sleep(*loadTime / time.Duration(*loadKills+1))
		peaks = append(peaks, residentMiB(server.url))
		if kills == *loadKills {
			break
		}
		time.Sleep(pause - time.Since(start)%pause + rand.N(60*time.Millisecond))
		if err := server.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = server.Wait() // it reports the signal
		server = startServer(t, owner.store, strings.TrimPrefix(server.url, "http://"))
	}
	over.Store(true)
	group.Wait()
	server.stop(t)

	if most := slices.Max(peaks); most == 0 || most > *loadMemory {
		t.Errorf("the server's memory reached %d MiB", most)
	}
	t.Logf("peak MiB in each life of the server: %v", peaks)
	checkLoad(t, owner.store, writers)
}

// checkLoad checks that the book holds each acknowledged event once, under its id, and nothing else.
func checkLoad(t *testing.T, dir string, writers []loadWriter) {
	store, err := daybook.Open(t.Context(), dir, daybook.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	book, err := store.Book(t.Context(), "load")
	if err != nil {
		t.Fatal(err)
	}
	var total, resent, replayed int
	for i := range writers {
		w := &writers[i]
		n := 0
		for event, err := range book.Events(t.Context(), api.Query{Subject: strconv.Itoa(i)}) {
			if err != nil || n >= len(w.acknowledged) || event.ID != w.acknowledged[n] || string(event.Data) != fmt.Sprintf(`{"n":%d}`, n) {
				t.Fatalf("event %d of writer %d is %s %s, %v", n, i, event.ID, event.Data, err)
			}
			n++
		}
		if n != len(w.acknowledged) || n == 0 {
			t.Errorf("writer %d has %d events, of %d acknowledged", i, n, len(w.acknowledged))
		}
		total, resent, replayed = total+n, resent+w.resent, replayed+w.replayed
	}
	if balances, err := book.Balances(t.Context(), "shop", api.Clocks{}); err != nil || len(balances) != 1 || balances[0].Balance != int64(total) {
		t.Errorf("the balances are %v after %d transfers, %v", balances, total, err)
	}
	if found, err := book.Verify(t.Context()); err != nil || len(found.Damaged) > 0 {
		t.Errorf("verify: %+v, %v", found, err)
	}
	t.Logf("%d events acknowledged; %d requests sent again, of whose events %d were replayed", total, resent, replayed)
}
