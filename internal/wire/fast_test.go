package wire_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/wire"
)

// fill gives every field a value, so that one added later cannot be dropped unseen.
func fill(t *testing.T, r *rand.Rand, v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *id.ID:
		*p = id.ID{Brand: id.Brand{'O', 'R', 'D'}, N: r.Int64()}
	case *time.Time:
		*p = time.Unix(0, r.Int64N(4e18)).UTC()
	case *json.RawMessage:
		*p = [][]byte{nil, []byte(`{}`), []byte(`{"a":["}\"",{"moves":1}]}`)}[r.IntN(3)]
	case *string:
		*p = []string{"a", "b c", "é}]", "a", "b c", "é}]", "", "q\"\\\n"}[r.IntN(8)]
	case *bool:
		*p = r.IntN(2) == 0
	case *int64:
		*p = r.Int64()
	case **int64, *api.Verdict:
	default:
		switch v.Kind() {
		case reflect.Struct:
			for i := range v.NumField() {
				fill(t, r, v.Field(i))
			}
		case reflect.Slice:
			for range r.IntN(3) {
				v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
				fill(t, r, v.Index(v.Len()-1))
			}
		default:
			t.Fatalf("cannot fill a %s", v.Type())
		}
	}
}

func roundTrip[T any](t *testing.T, write func(*T) []byte, read func([]byte) (T, error)) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var want T
		fill(t, r, reflect.ValueOf(&want).Elem())
		text := write(&want)
		got, err := read(bytes.Clone(text))
		if err != nil || !json.Valid(text) || !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
			t.Fatalf("%s reads as %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestQuickCodecsKeepEverything(t *testing.T) {
	roundTrip(t, func(e *api.Event) []byte {
		if e.If != "a" {
			e.If = ""
		}
		return row.AppendEventJSON(nil, e)
	}, wire.ParseEvent)
	roundTrip(t, func(s *api.Subject) []byte {
		text, _ := wire.AppendSubject(nil, s) // a failure shows as bad JSON
		return text
	}, wire.ParseSubject)
	roundTrip(t, func(results *[]api.Result) []byte {
		for i, r := range *results {
			if r.Verdict, r.Detail = api.Applied, ""; r.ID.N%5 == 0 {
				r = api.Result{Verdict: api.Conflict, Detail: r.Subject}
			}
			(*results)[i] = r
		}
		return wire.AppendResults(nil, *results)
	}, func(text []byte) ([]api.Result, error) {
		scratch := slices.Clone(text)
		defer clear(scratch)
		return wire.ParseResults(scratch, []api.Event{{Subject: "a"}})
	})
}
