package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
)

// A serverProcess is the real command, serving on loopback.
type serverProcess struct {
	*exec.Cmd
	url string
}

func startServer(t *testing.T, store, listen string) serverProcess {
	t.Helper()
	return startServing(t, "serve", "--json", "--store", store, "--listen", listen)
}

func startServing(t *testing.T, args ...string) serverProcess {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "daybook", args...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it, or the test has waited already
	var announced struct{ URL string }
	line, _ := bufio.NewReader(out).ReadBytes('\n')
	if err := json.Unmarshal(line, &announced); err != nil {
		t.Fatalf("the server did not start: %v: %s", cmd.Wait(), &log)
	}
	return serverProcess{cmd, announced.URL}
}

func (p serverProcess) stop(t *testing.T) {
	t.Helper()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := p.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v: %s", err, p.Stderr)
	}
}

func TestCommandsAnswerAlikeThroughAServer(t *testing.T) {
	owner := newUser(t)
	server := startServer(t, owner.store, "127.0.0.1:0")
	remote := user{t: t, store: server.url}
	var history strings.Builder
	if err := orders.Write(&history, 500, 1); err != nil {
		t.Fatal(err)
	}
	remote.pipe(history.String(), "import", "orders", "-")
	owner.pipe(history.String(), "import", "orders", "-")
	remote.pipe(orders.Process, "process", "set", "orders", "-")
	remote.run("alter", "orders", "--tz", "Asia/Tokyo")
	remote.run("create", "spare")
	remote.run("drop", "spare", "--yes")
	var stored api.Result
	appended := remote.pipe(`{"subject":"../a","type":"paid","at":"2026-01-01","key":"k","moves":[{"from":"world/w","to":"a","asset":"EUR","amount":5}]}`, "append", "orders", "--json")
	if err := json.Unmarshal([]byte(appended.out), &stored); err != nil {
		t.Fatal(err)
	}
	remote.run("compact")
	draft := filepath.Join(t.TempDir(), "draft.yaml")
	if err := os.WriteFile(draft, []byte(remote.run("process", "draft", "orders")), 0o600); err != nil {
		t.Fatal(err)
	}
	const now = "--now=2026-09-01"
	commands := [][]string{
		{"get", stored.ID.String()}, {"events", "orders", "--json"}, {"events", "orders", "--select", "amuont, day(at)", "--since", "2026-02-01"},
		{"events", "orders", "--where", "a >"}, {"events", "odrers"}, {"events", "orders", "--explain"}, {"fields", "orders"},
		{"stats", "orders", "--by", "type"}, {"board", "orders", now}, {"board", "orders", now, "--process", draft},
		{"subjects", "orders", "--stage", "late", now}, {"show", "orders", "../a", now}, {"balances", "orders"}, {"statement", "orders", "a"},
		{"export", "orders", "--format", "csv"}, {"process", "get", "orders"}, {"verify", "--json"}, {"create", "orders"},
	}
	answers := map[*user][]outcome{}
	for _, u := range []*user{&remote, &owner} {
		for _, args := range commands {
			answers[u] = append(answers[u], u.try(t.Context(), "", args...))
		}
	}
	server.stop(t)
	for i, args := range commands {
		want := owner.try(t.Context(), "", args...)
		for u, got := range answers {
			if got[i].notes = strings.ReplaceAll(got[i].notes, u.store, owner.store); got[i] != want {
				t.Errorf("%q on %s:\n%.600v\nwant:\n%.600v", args, u.store, got[i], want)
			}
		}
	}
}

func TestTokensFromTheCommandLine(t *testing.T) {
	owner := newUser(t)
	owner.run("create", "orders")
	secret := strings.TrimSpace(owner.run("token", "create", "checkout", "--right", "write", "--book", "orders"))
	server := startServer(t, owner.store, "127.0.0.1:0")
	remote := user{t: t, store: server.url}
	fails := func(u user, status int, text string, args ...string) {
		t.Helper()
		if got := u.try(t.Context(), "", args...); got.status != status || !strings.Contains(got.notes, text) || strings.Contains(got.notes, secret) {
			t.Errorf("%q: %+v", args, got)
		}
	}
	fails(remote, 1, "DAYBOOK_TOKEN", "books")
	remote.run("books", "--token", secret)
	t.Setenv("DAYBOOK_TOKEN", secret)
	remote.pipe(`{"type":"t"}`, "append", "orders")
	fails(remote, 1, "admin", "token", "list")
	fails(remote, 2, "directory", "serve")
	fails(owner, 1, "another server", "serve", "--listen", "127.0.0.1:0")
	fails(owner, 2, "--right", "token", "create")
	fails(owner, 2, "--book", "token", "create", "--right", "read", "--book", "")
	fails(owner, 1, "no token", "token", "revoke", secret)

	var token api.Token
	if err := json.Unmarshal([]byte(owner.run("token", "list", "--json")), &token); err != nil || token.Name != "checkout" || token.Secret != "" {
		t.Fatalf("%+v, %v", token, err)
	}
	owner.run("token", "revoke", token.ID)
	fails(remote, 1, "revoked", "books")

	// The socket that a crash leaves behind holds nobody up.
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = server.Wait() // it reports the signal
	owner.run("token", "create", "--right", "admin")
}
