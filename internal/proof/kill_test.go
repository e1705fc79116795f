package proof

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/storetest"
)

// With this variable set to a store's directory, the test binary is a writer to be killed.
const writerStore = "DAYBOOK_TEST_WRITER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerStore); dir != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(dir))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

const (
	writers       = 4
	eventsPerCall = 3
	maxCalls      = 20_000
)

// transfer is a writer's n-th call. It passes one coin along, so no part of it can stand alone.
func transfer(writer, n int) (events []api.Event) {
	subject := fmt.Sprint("writer-", writer)
	path := [eventsPerCall + 1]string{"world/mint", "in/" + subject, "out/" + subject, "vault/" + subject}
	for i := range eventsPerCall {
		events = append(events, api.Event{
			Subject: subject, Type: "moved", Key: fmt.Sprint(subject, "/", n, "/", i), Expect: new(int64(n*eventsPerCall + i)),
			Moves: []api.Move{{From: path[i], To: path[i+1], Asset: "COIN", Amount: 1}},
		})
	}
	return events
}

// writeUntilKilled prints each acknowledgement. Every writer starts by resending its last two calls.
func writeUntilKilled(dir string) error {
	ctx := context.Background()
	store, err := local.Open(ctx, dir, engine.Options{Create: true, BlockRows: 100, BlockBytes: 8 << 10, KeyProbes: 20})
	if err != nil {
		return err
	}
	book, err := store.Ensure(bookName, api.Settings{})
	if err != nil {
		return err
	}
	ended := make(chan error)
	for writer := range writers {
		go func() {
			stored, err := book.Count(ctx, api.Query{Subject: fmt.Sprint("writer-", writer)})
			for n := max(int(stored.Count)/eventsPerCall-2, 0); err == nil && n < maxCalls; n++ {
				var results []api.Result
				if results, err = book.Append(ctx, transfer(writer, n)...); err == nil {
					_, err = fmt.Println(writer, n, results[0].ID)
				}
				if err == nil && writer == 0 && n%7 == 0 {
					err = book.Compact(ctx)
				}
			}
			ended <- err
		}()
	}
	return <-ended
}

// startWriter returns the acknowledgements of a new process, and a way to kill it.
func startWriter(t *testing.T, dir string) (lines *bufio.Scanner, kill func()) {
	output, input, err := os.Pipe()
	must.Pass(t, err)
	child := exec.Command(must.Get(os.Executable()))
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), writerStore+"="+dir), input, os.Stderr
	must.Pass(t, errors.Join(child.Start(), input.Close()))
	kill = sync.OnceFunc(func() {
		must.Pass(t, child.Process.Kill())
		_ = child.Wait() // it reports the signal
	})
	t.Cleanup(func() {
		kill()
		must.Pass(t, output.Close())
	})
	return bufio.NewScanner(output), kill
}

func TestAKilledProcessLosesNothingThatItAcknowledged(t *testing.T) {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(*firstSeed, 0))
	acknowledged := map[string]string{} // ids by key
	for round := range 8 {
		lines, kill := startWriter(t, dir)
		read, limit := 0, 10+rng.IntN(150)
		for ; lines.Scan(); read++ {
			var writer, n int
			var first string
			must.Get(fmt.Sscan(lines.Text(), &writer, &n, &first))
			key := transfer(writer, n)[0].Key
			if earlier, ok := acknowledged[key]; ok && earlier != first {
				t.Fatalf("%s was acknowledged as %s and as %s", key, earlier, first)
			}
			if acknowledged[key] = first; read == limit {
				time.Sleep(time.Duration(rng.IntN(2000)) * time.Microsecond)
				kill()
			}
		}
		if read <= limit {
			t.Fatal("the writer ended by itself")
		}
		if round%2 == 1 { // otherwise the next writer recovers, and is killed in turn
			checkTransfers(t, dir, acknowledged)
		}
	}
}

func checkTransfers(t *testing.T, dir string, acknowledged map[string]string) {
	n := startNode(t, node{dir: dir})
	ids, counts := map[string]string{}, map[string]int{}
	for _, e := range storetest.Collect(t, n.Events(t.Context(), api.Query{})) {
		i := counts[e.Subject]
		if want := fmt.Sprint(e.Subject, "/", i/eventsPerCall, "/", i%eventsPerCall); e.Key != want {
			t.Fatalf("found the key %s where %s belongs", e.Key, want)
		}
		ids[e.Key], counts[e.Subject] = e.ID.String(), i+1
	}
	for key, want := range acknowledged {
		if ids[key] != want {
			t.Fatalf("%s was acknowledged as %s, and is now %q", key, want, ids[key])
		}
	}
	for subject, count := range counts {
		vault := must.Get(n.Balances(t.Context(), "vault/"+subject, api.Clocks{}))
		if count%eventsPerCall != 0 || len(vault) != 1 || vault[0].Balance != int64(count/eventsPerCall) {
			t.Fatalf("%s has %d events and the vault %v", subject, count, vault)
		}
	}
	if v := must.Get(n.Verify(t.Context())); len(v.Damaged) > 0 {
		t.Fatal(v.Damaged)
	}
	must.Pass(t, n.store.Close())
}

func TestAnotherProcessWaitsForTheStore(t *testing.T) {
	dir := t.TempDir()
	lines, kill := startWriter(t, dir)
	if !lines.Scan() {
		t.Fatal(io.ErrUnexpectedEOF)
	}
	for _, readOnly := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := local.Open(ctx, dir, engine.Options{ReadOnly: readOnly, Waiting: cancel})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("read-only %v: opening a store that another process writes gave %v", readOnly, err)
		}
	}
	waited := false
	storetest.Open(t, dir, engine.Options{Waiting: func() { waited = true; kill() }})
	if !waited {
		t.Error("the store opened without waiting")
	}
}
