package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/wire"
)

// The rights that a route may need besides those of package api.
const (
	// Public needs no token.
	Public api.Right = "public"
	// Unlimited needs an admin of all books, who is bound to no actor.
	Unlimited api.Right = "unlimited"
)

// A Load says which limits a route runs under.
type Load int

// The loads.
const (
	Query Load = iota // waits for a query slot, and is limited in time and memory
	Quick             // writes and small look-ups: only the body is limited
	Job               // long work, of which few run at once
	Live              // a subscription, which ends as soon as the server starts to drain
)

// Content maps media types to a value of the Go type that describes them. Nil stands for raw bytes.
type Content map[string]any

// A Route describes an operation, to the router and to the OpenAPI document.
type Route struct {
	// Method and Path are as [http.ServeMux] takes them.
	Method, Path string
	// ID is the operationId. A route without one is left out of the document.
	ID, Summary, Description string
	// Right is needed on the path's {book}. Without one it is needed on some
	// book, and the handler must ask Call.Allow about those that it touches.
	Right api.Right
	Load  Load

	// Params is a struct of query parameters, as package wire describes.
	Params any
	// Headers maps request headers to their descriptions.
	Headers     map[string]string
	Body, Reply Content
	// Status is that of success. It defaults to 200.
	Status int

	// Secret, if set, finds the token of a request that has no Authorization header.
	Secret func(*http.Request) string
	// Fail, if set, answers an error in place of RFC 9457, with Call.Send.
	// Retry-After and WWW-Authenticate have been set where they are due.
	Fail func(*Call, *wire.Problem)
}

type route struct {
	Route
	server   *Server
	handler  func(*Call) error
	name     string
	duration *metrics.PrometheusHistogram
}

// Handle adds a route, before Serve. The handler answers through its Call, or
// returns an error, whose kind gives the status.
func (s *Server) Handle(r Route, handler func(*Call) error) {
	r.Status = cmp.Or(r.Status, http.StatusOK)
	added := &route{Route: r, server: s, handler: handler, name: r.Method + " " + r.Path}
	added.duration = s.Metrics.GetOrCreatePrometheusHistogramExt(
		fmt.Sprintf("daybook_http_request_duration_seconds{route=%q}", added.name), []float64{.0001, .001, .01, .1, 1, 10})
	s.table = append(s.table, added)
	s.mux.Handle(added.name, added)
}

// HandleParams is Handle for a route that has query parameters. Use [None] for one that has none.
func HandleParams[P any](s *Server, r Route, handler func(*Call, *P) error) {
	r.Params = *new(P)
	s.Handle(r, func(c *Call) error {
		params := new(P)
		if err := wire.DecodeQuery(c.Request.URL.RawQuery, params); err != nil {
			return err
		}
		return handler(c, params)
	})
}

// HandleJSON is HandleParams for a route that answers with one JSON value or, for [None], with 204.
func HandleJSON[P, Out any](s *Server, r Route, handler func(*Call, *P) (Out, error)) {
	_, empty := any(*new(Out)).(None)
	if empty {
		r.Status = http.StatusNoContent
	} else {
		r.Reply = Content{wire.JSON: *new(Out)}
	}
	HandleParams(s, r, func(c *Call, params *P) error {
		out, err := handler(c, params)
		if err != nil {
			return err
		}
		if empty {
			c.Writer().WriteHeader(http.StatusNoContent)
			return nil
		}
		return c.JSON(out)
	})
}

// None stands for no parameters, or no reply.
type None struct{}

func (rt *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s, start := rt.server, time.Now()
	c := newCall(rt, w, r)
	cut := c.finish(rt.run(c))
	s.count(rt.name, c.status)
	rt.duration.UpdateDuration(start)
	s.Log.Debug("request", "route", rt.name, "status", c.status, "took", time.Since(start))
	if cut {
		// Only a broken connection tells every client that the answer is not whole.
		panic(http.ErrAbortHandler)
	}
}

func (rt *route) run(c *Call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fault, _ := cause.(runtime.Error) // any other value might hold users' data
			rt.server.Log.Error("panic", "route", rt.name, "error", fault, "stack", string(debug.Stack()))
			err = errors.New("the server has a fault; its log says where")
		}
	}()
	if err := rt.server.refreshTokens(c.ctx); err != nil {
		return err
	}
	if err := rt.server.enter(c); err != nil {
		return err
	}
	if err := c.authorize(); err != nil {
		return err
	}
	if rt.Load == Query && rt.Body != nil {
		// A slow sender must not hold a query's slot.
		content, err := c.bodyUpTo(maxDocument)
		if err != nil {
			return err
		}
		if _, isDraft := rt.Body[wire.YAML]; isDraft {
			if c.draft = string(content); c.draft == "" {
				return apierr.Errorf(api.ErrInvalid, "the body must be a process as YAML; to use the book's own, send GET")
			}
		}
	}
	if err := c.admit(); err != nil {
		return err
	}
	return rt.handler(c)
}

// unrouted answers what no route matches.
func (s *Server) unrouted(c *Call) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := *c.Request
		probe.Method = method
		if _, pattern := s.mux.Handler(&probe); strings.HasPrefix(pattern, method) {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return apierr.Errorf(api.ErrNotFound, "there is no such route; /openapi.json lists them")
	}
	slices.Sort(allowed)
	c.Header().Set("Allow", strings.Join(allowed, ", "))
	return wire.Status(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, ", "))
}

// checkPath refuses what the router would redirect, since the tidied path could name another subject.
func checkPath(r *http.Request) error {
	if given := r.URL.EscapedPath(); strings.HasPrefix(given, "/v1/") && path.Clean(given) != given {
		return apierr.Errorf(api.ErrInvalid, "the path ends in a slash, or has an empty segment or one of dots: leave it out, or percent-encode a name that is like that")
	}
	return nil
}
