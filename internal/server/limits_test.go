package server_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/internal/server"
	"github.com/daybook/daybook/internal/wire"
)

func (s site) gzipped(text string) string {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err := io.WriteString(zip, text)
	s.check(errors.Join(err, zip.Close()))
	return packed.String()
}

func (s site) answers(conn net.Conn, want string) {
	s.t.Helper()
	if got, _ := io.ReadAll(conn); !strings.Contains(string(got), want) {
		s.t.Errorf("no %q in %.300q", want, got)
	}
}

const unfinishedPost = "POST " + eventsPath + " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 26\r\n\r\n" + `{"type":"t"}` + "\n"

func TestBodiesAreLimitedOnceUnpacked(t *testing.T) {
	s := newSite(t, server.Options{Limits: server.Limits{Body: 13_000, Import: 50_000}})
	const zipped, line = "Content-Encoding: gzip", `{"type":"t"}` + "\n"
	fits, over := strings.Repeat(line, 1000), strings.Repeat(line, 10_000)
	s.do("POST "+eventsPath, fits+" ").is(413)
	s.do("POST "+eventsPath, s.gzipped(fits+" "), zipped).is(413)
	s.do("POST "+eventsPath, s.gzipped(fits)[:40], zipped).is(400)
	s.do("POST "+eventsPath, line, zipped).is(400)
	s.do("POST "+eventsPath, line, "Content-Encoding: br").is(415)
	s.do("POST /v1/books/other/import", s.gzipped(over), zipped).is(413)
	s.do("POST /v1/books/other/import", s.gzipped(over)).is(413)
	s.holds(0)
	s.do("POST "+eventsPath, fits).is(200)
	s.do("POST "+eventsPath, s.gzipped(fits), zipped).is(200)
	s.holds(2000)
}

func TestBodiesShareTheirMemory(t *testing.T) {
	s := newSite(t, server.Options{Limits: server.Limits{Body: 13_000, Bodies: 20_000}})
	probe := func() int { return s.do("POST "+eventsPath, strings.Repeat(" ", 13_000)).status }
	s.do("POST "+eventsPath, strings.Repeat("x\n", 1000)).is(503) // for the size of its results
	var stalled []net.Conn
	for ; probe() != 503; time.Sleep(5 * time.Millisecond) {
		stalled = append(stalled, s.dial(unfinishedPost))
	}
	for _, conn := range stalled {
		s.check(conn.Close())
	}
	for probe() != 200 {
		time.Sleep(time.Millisecond)
	}
	s.holds(0) // a body that was cut short stores nothing
}

func TestQueriesAreLimited(t *testing.T) {
	started := make(chan bool)
	limits := server.Limits{Queries: 1, Queue: time.Millisecond, QueryTime: 500 * time.Millisecond, QueryMemory: 20_000}
	s := newSite(t, server.Options{Limits: limits}, testRoute(server.Query, func(c *server.Call) error {
		started <- true
		<-c.Context().Done()
		<-started
		return c.Context().Err()
	})).withOrders(3000)
	slow := s.dial("GET /test HTTP/1.0\r\nHost: localhost\r\n\r\n")
	<-started
	if s.do("GET "+eventsPath, "").is(503).header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.do("POST "+eventsPath, `{"type":"t"}`).is(200)
	started <- true
	s.answers(slow, "504")
	s.do("GET "+ordersPath+"/stats?by=key", "").is(413, "memory")
}

func TestStoriesAndBalancesAreLimited(t *testing.T) {
	s := newSite(t, server.Options{Limits: server.Limits{QueryMemory: 20_000}})
	var events strings.Builder
	for i := range 500 {
		fmt.Fprintf(&events, `{"subject":"big","type":"t","moves":[{"from":"world/w","to":"user/%d","asset":"EUR","amount":1}]}`+"\n", i)
	}
	s.do("POST "+eventsPath, events.String()+`{"subject":"small","type":"t","at":"2200-01-01"}`, "Idempotency-Key: k").is(200)
	s.do("GET "+ordersPath+"/subjects/big", "").is(413, "memory")
	s.do("GET "+ordersPath+"/subjects/small", "").is(200)
	for _, clock := range []string{"", "&as_of=2199-01-01"} {
		s.do("GET "+ordersPath+"/balances?prefix=user"+clock, "").is(413, "prefix")
		s.do("GET "+ordersPath+"/balances?prefix=world"+clock, "").is(200, "-500")
	}
}

func TestSlowClientsAreCutOff(t *testing.T) {
	ended := make(chan error)
	s := newSite(t, server.Options{Limits: server.Limits{Stall: 30 * time.Millisecond, Queries: 1}}, testRoute(server.Query, func(c *server.Call) (err error) {
		for out := c.Stream(wire.Bytes); err == nil; {
			_, err = out.Write(make([]byte, 1<<16))
		}
		ended <- err
		return err
	}))
	s.answers(s.dial(unfinishedPost), "408")
	s.holds(0)
	s.dial("GET /test HTTP/1.0\r\nHost: localhost\r\n\r\n")
	if err := <-ended; !strings.Contains(err.Error(), "timeout") {
		t.Error(err)
	}
}

func TestAReaderThatPausesHoldsNoQueryUp(t *testing.T) {
	s := newSite(t, server.Options{Limits: server.Limits{Queries: 1}}, testRoute(server.Query, func(c *server.Call) (err error) {
		for out := c.Stream(wire.Bytes); err == nil; {
			_, err = out.Write(make([]byte, 1<<16))
		}
		return err
	}))
	paused := s.open("GET /test", nil)
	s.do("GET "+eventsPath, "").is(200)
	s.check(paused.Body.Close())
}

func TestDrainingFinishesWhatHasBegun(t *testing.T) {
	reading, workerStopped := make(chan bool), false
	s := newSite(t, server.Options{Limits: server.Limits{Drain: time.Second}}, func(s *server.Server) {
		s.Handle(server.Route{Method: "POST", Path: "/test", Right: server.Public, Load: server.Quick}, func(c *server.Call) error {
			reading <- true
			body, err := c.Body()
			if err != nil {
				return err
			}
			return c.Send(200, wire.Bytes, body)
		})
		s.Go(func(ctx context.Context) error {
			<-ctx.Done()
			workerStopped = true
			return ctx.Err()
		})
	})
	const start = "POST /test HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\n\r\nab"
	prompt, tardy := s.dial(start), s.dial(start)
	<-reading
	<-reading
	go s.Stop()
	for {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			break
		}
		s.check(conn.Close())
	}
	_, err := io.WriteString(prompt, "cd")
	s.check(err)
	s.answers(prompt, "abcd")
	s.answers(tardy, "Retry-After")
	if s.Stop(); !workerStopped {
		t.Error("Serve returned before its worker")
	}
}

func TestASyncIsNotHeldToTheLimitOnBodies(t *testing.T) {
	s := newSite(t, server.Options{Limits: server.Limits{Body: 13_000}})
	s.do("POST /v1/replica/survey", "{"+strings.Repeat(" ", 20_000)+"}").is(200)
}
