//go:build !race

package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTheServedDemoTradesInItsOwnBook(t *testing.T) {
	u := newUser(t)
	u.run("create", "demo")
	u.pipe(`{"type":"mine"}`, "append", "demo")
	server := startServing(t, "demo", "--serve", "--json", "--store", u.store, "--listen", "127.0.0.1:0")
	if !strings.HasSuffix(server.url, "/books/demo-2") {
		t.Fatalf("it opens on %s", server.url)
	}
	response, err := http.Get(server.url + "?wait=1")
	if err != nil {
		t.Fatal(err)
	}
	page, err := io.ReadAll(response.Body)
	if _ = response.Body.Close(); err != nil || !strings.Contains(string(page), `data-stage="late"`) {
		t.Fatalf("%v: the board is %.2000s", err, page)
	}
	count := func(book string) string { return strings.TrimSpace(u.run("events", book, "--count", "--json")) }
	for before, deadline := count("demo-2"), time.Now().Add(2*time.Minute); count("demo-2") == before; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no event has arrived")
		}
	}
	server.stop(t)
	if got := count("demo"); got != `{"count":1}` {
		t.Errorf("the user's book has %s", got)
	}
}
