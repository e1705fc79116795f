package web_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/local"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/server/servertest"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/web"
)

// A site is a real server with the pages, on a store of its own.
type site struct {
	*servertest.Server
	t *testing.T
}

func serve(t *testing.T) site {
	t.Helper()
	return site{servertest.Start(t, storetest.Open(t, t.TempDir(), engine.Options{}), server.Options{}, web.Mount), t}
}

func (s site) book(name, process string, events ...api.Event) *local.Book {
	s.t.Helper()
	book := storetest.Book(s.t, s.Store, name, api.Settings{})
	s.append(book, events...)
	if process != "" {
		if _, err := book.SetProcess(s.t.Context(), process); err != nil {
			s.t.Fatal(err)
		}
	}
	return book
}

func (s site) append(book api.Book, events ...api.Event) {
	s.t.Helper()
	if _, err := book.Append(s.t.Context(), events...); err != nil {
		s.t.Fatal(err)
	}
}

// token makes one, as the holder of another if there is any yet.
func (s site) token(by api.Token, grant api.Grant) api.Token {
	s.t.Helper()
	token, err := s.As(s.t, by.Secret).CreateToken(s.t.Context(), grant)
	if err != nil {
		s.t.Fatal(err)
	}
	return token
}

func (s site) process(book api.Book) string {
	s.t.Helper()
	version, err := book.Process(s.t.Context(), api.Bound{})
	if err != nil {
		s.t.Fatal(err)
	}
	return version.Definition
}

// orders makes four, paid for 30, 100, 60 and 1 hours ago. The last has shipped, or says that it will have.
func (s site) orders() *local.Book {
	var events []api.Event
	for i, hours := range []int{30, 100, 60, 1} {
		subject, at := fmt.Sprintf("ord-%d", i+1), time.Now().Add(-time.Duration(hours)*time.Hour)
		events = append(events,
			api.Event{Subject: subject, Type: "placed", At: at.Add(-time.Minute), Data: fmt.Appendf(nil, `{"amount":%d,"country":"DE"}`, 1000*(i+1))},
			api.Event{
				Subject: subject, Type: "paid", At: at, Key: subject, Data: fmt.Appendf(nil, `{"paid":%d}`, 1000*(i+1)),
				Moves: []api.Move{{From: "world/card", To: "escrow/" + subject, Asset: "EUR", Amount: 1000 * int64(i+1)}},
			})
	}
	return s.book("orders", orders.Process, append(events, api.Event{Subject: "ord-4", Type: "shipped", At: time.Now().Add(5 * time.Hour)})...)
}

func marshal[T any](t *testing.T, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
