// Package wire is what the server and the client agree on: parameters, bodies and errors.
package wire

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/expr"
	"github.com/daybook/daybook/internal/fold"
	"github.com/daybook/daybook/internal/yamltree"
)

// Media types.
const (
	JSON        = "application/json"
	JSONLines   = "application/x-ndjson"
	ProblemJSON = "application/problem+json"
	YAML        = "application/yaml"
	Bytes       = "application/octet-stream"
)

// The kinds of error that only a server has.
var (
	ErrUnauthorized = errors.New("a valid token is needed")
	ErrForbidden    = errors.New("forbidden")
	ErrOverloaded   = errors.New("the server is overloaded")
)

const typePrefix = "urn:daybook:problem:"

// kinds is in order of precedence.
var kinds = [...]struct {
	err         error
	name, title string
	status      int
}{
	{ErrUnauthorized, "unauthorized", "A valid token is needed", http.StatusUnauthorized},
	{ErrForbidden, "forbidden", "Forbidden", http.StatusForbidden},
	{ErrOverloaded, "overloaded", "The server is overloaded", http.StatusServiceUnavailable},
	{api.ErrUnavailable, "unavailable", "The cluster is unavailable", http.StatusServiceUnavailable},
	{api.ErrDamaged, "damaged", "Stored data is damaged", http.StatusInternalServerError},
	{api.ErrTooLarge, "too_large", "Past a limit", http.StatusRequestEntityTooLarge},
	{api.ErrInvalid, "invalid", "Invalid request", http.StatusBadRequest},
	{api.ErrNotFound, "not_found", "Not found", http.StatusNotFound},
	{api.ErrExists, "exists", "Already exists", http.StatusConflict},
	{api.ErrReadOnly, "read_only", "The store is read-only", http.StatusForbidden},
	{api.ErrClosed, "closed", "The server is stopping", http.StatusServiceUnavailable},
	{context.DeadlineExceeded, "timeout", "The query took too long", http.StatusGatewayTimeout},
}

var refusalStatus = map[api.Verdict]int{
	api.KeyReused:    http.StatusUnprocessableEntity,
	api.Conflict:     http.StatusConflict,
	api.Insufficient: http.StatusConflict,
	api.Malformed:    http.StatusBadRequest,
}

// A Problem is an error as RFC 9457 spells it. It wraps what the error that it was made from wrapped.
type Problem struct {
	Type   string `json:"type" doc:"urn:daybook:problem: and a kind or a verdict, or about:blank"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause, for people"`

	Syntax  *Syntax            `json:"syntax,omitempty" doc:"The place of a fault in an expression"`
	Faults  []Fault            `json:"faults,omitempty" doc:"The faults of a process definition"`
	Results []api.Result       `json:"results,omitempty" doc:"Every verdict of a refused append"`
	Summary *api.ImportSummary `json:"summary,omitempty" doc:"What an import stored before it stopped"`
}

// Syntax is a fault in an expression.
type Syntax struct {
	Source  string `json:"source" doc:"The whole expression"`
	Offset  int    `json:"offset" doc:"In bytes, from 0"`
	Column  int    `json:"column" doc:"In characters, from 1"`
	Message string `json:"message"`
}

// A Fault is something wrong at a place in a process definition.
type Fault struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Status returns a problem that has no more meaning than its HTTP status.
func Status(status int, detail string) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

// ProblemOf describes an error. One of no known kind has the status 500.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	p := Status(http.StatusInternalServerError, err.Error())
	if refusal, ok := errors.AsType[*api.Refusal](err); ok {
		p.Type, p.Title, p.Status = typePrefix+string(refusal.Verdict), "The append was refused", refusalStatus[refusal.Verdict]
		return p
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.err) {
			p.Type, p.Title, p.Status = typePrefix+kind.name, kind.title, kind.status
			break
		}
	}
	if syntax, ok := errors.AsType[*expr.Error](err); ok {
		p.Syntax = &Syntax{Source: syntax.Source, Offset: syntax.Offset, Column: syntax.Column(), Message: syntax.Message}
	}
	if definition, ok := errors.AsType[*fold.DefinitionError](err); ok {
		for _, fault := range definition.Faults {
			p.Faults = append(p.Faults, Fault(fault))
		}
	}
	return p
}

func (p *Problem) Error() string { return p.Detail }

// Unwrap rebuilds the errors that callers look for.
func (p *Problem) Unwrap() (errs []error) {
	name := strings.TrimPrefix(p.Type, typePrefix)
	for _, kind := range kinds {
		if kind.name == name {
			errs = append(errs, kind.err)
		}
	}
	if refusal := apierr.FirstRefusal(p.Results); refusal != nil {
		errs = append(errs, refusal)
	}
	if s := p.Syntax; s != nil && s.Offset >= 0 && s.Offset <= len(s.Source) {
		errs = append(errs, &expr.Error{Source: s.Source, Offset: s.Offset, Message: s.Message})
	}
	if len(p.Faults) > 0 {
		definition := new(fold.DefinitionError)
		for _, fault := range p.Faults {
			definition.Faults = append(definition.Faults, yamltree.Fault(fault))
		}
		errs = append(errs, definition)
	}
	return errs
}

// A Failure is the last line of a stream that an error cut short.
type Failure struct {
	Error *Problem `json:"error"`
}

// FailurePrefix starts a Failure, and no other line of a stream.
const FailurePrefix = `{"error":`
