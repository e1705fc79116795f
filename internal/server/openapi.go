package server

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

const apiDescription = `Daybook is an event database for things that move through a process.

A time in a parameter is RFC 3339, a date or time in the book's zone, or a distance from now such as -2h.
Errors are RFC 9457 problems. A server that has no token needs none.`

// documentRoutes serves the OpenAPI document, which is made from the routes when it is first asked for.
func (s *Server) documentRoutes() {
	for path, encode := range map[string]func(*huma.OpenAPI) ([]byte, error){
		"/openapi.json":     (*huma.OpenAPI).MarshalJSON,
		"/openapi-3.0.json": func(document *huma.OpenAPI) ([]byte, error) { return document.Downgrade() },
	} {
		document := sync.OnceValues(func() ([]byte, error) { return encode(s.document()) })
		s.Handle(Route{Method: http.MethodGet, Path: path, Right: api.Read, Load: Quick}, func(c *Call) error {
			content, err := document()
			if err != nil {
				return err
			}
			return c.Send(http.StatusOK, wire.JSON, content)
		})
	}
}

func (s *Server) document() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[json.Number](), reflect.TypeFor[int64]())
	schemas.RegisterTypeAlias(reflect.TypeFor[time.Duration](), reflect.TypeFor[string]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Daybook", Version: cmp.Or(s.options.Version, "1"), Description: apiDescription},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, r := range s.table {
		if r.ID != "" {
			document.AddOperation(r.operation(schemas))
		}
	}
	for _, schema := range schemas.Map() {
		schema.AdditionalProperties = nil // later versions may add fields
		for name, property := range schema.Properties {
			if neverNull(property); name == "data" || name == "facts" {
				property.Type, property.AdditionalProperties = huma.TypeObject, true
			}
		}
	}
	return document
}

// neverNull says that an empty list is [].
func neverNull(schema *huma.Schema) *huma.Schema {
	for s := schema; s != nil && s.Type == huma.TypeArray; s = s.Items {
		s.Nullable = false
	}
	return schema
}

func (r *Route) operation(schemas huma.Registry) *huma.Operation {
	op := &huma.Operation{
		Method: r.Method, Path: strings.ReplaceAll(r.Path, "...}", "}"), OperationID: r.ID, Summary: r.Summary, Description: r.Description,
		Responses: map[string]*huma.Response{
			strconv.Itoa(r.Status): {Description: http.StatusText(r.Status), Content: r.Reply.describe(schemas)},
			"default":              {Description: "An error", Content: Content{wire.ProblemJSON: wire.Problem{}}.describe(schemas)},
		},
	}
	if r.Right != Public {
		op.Security = []map[string][]string{{"token": {}}, {}}
		needs := "Needs the right " + string(r.Right) + "."
		if r.Right == Unlimited {
			needs = "Needs the right admin on all books, bound to no actor."
		}
		op.Description = strings.TrimSpace(op.Description + "\n\n" + needs)
	}
	if r.Body != nil {
		op.RequestBody = &huma.RequestBody{Required: true, Content: r.Body.describe(schemas)}
	}
	text := &huma.Schema{Type: huma.TypeString}
	for segment := range strings.SplitSeq(op.Path, "/") {
		if strings.HasPrefix(segment, "{") {
			op.Parameters = append(op.Parameters, &huma.Param{Name: strings.Trim(segment, "{}"), In: "path", Required: true, Schema: text})
		}
	}
	if r.Params != nil {
		for _, p := range wire.Params(reflect.TypeOf(r.Params)) {
			op.Parameters = append(op.Parameters, &huma.Param{
				Name: p.Name, In: "query", Description: p.Tag.Get("doc"), Required: p.Required(),
				Schema: neverNull(huma.SchemaFromField(schemas, p.StructField, "")),
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "header", Description: r.Headers[name], Schema: text})
	}
	return op
}

func (c Content) describe(schemas huma.Registry) map[string]*huma.MediaType {
	described := map[string]*huma.MediaType{}
	for mediaType, example := range c {
		schema := &huma.Schema{Type: huma.TypeString, Format: "binary"}
		if example != nil {
			schema = neverNull(schemas.Schema(reflect.TypeOf(example), true, ""))
		}
		described[mediaType] = &huma.MediaType{Schema: schema}
	}
	return described
}
