package wire

import (
	"iter"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
)

// Parameters are structs whose fields have a query tag and are a string, a bool,
// an int or a []string. Embedded structs add their fields.

// A Param is one query parameter.
type Param struct {
	Name string
	reflect.StructField
}

// Required reports whether the parameter must be given.
func (p Param) Required() bool { return p.Tag.Get("required") == "true" }

var paramsOf sync.Map // reflect.Type to []Param

// Params lists the parameters of a struct type.
func Params(t reflect.Type) []Param {
	if known, ok := paramsOf.Load(t); ok {
		return known.([]Param)
	}
	var params []Param
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("query"); name != "" {
			params = append(params, Param{name, field})
		}
	}
	paramsOf.Store(t, params)
	return params
}

func fieldsOf[P any](params *P) iter.Seq2[*Param, reflect.Value] {
	return func(yield func(*Param, reflect.Value) bool) {
		all := reflect.ValueOf(params).Elem()
		list := Params(all.Type())
		for i := range list {
			if !yield(&list[i], all.FieldByIndex(list[i].Index)) {
				return
			}
		}
	}
}

// EncodeQuery returns "?" and the parameters that are not zero, or "".
func EncodeQuery[P any](params P) string {
	values := url.Values{}
	for param, field := range fieldsOf(&params) {
		switch name := param.Name; {
		case field.IsZero():
		case field.Kind() == reflect.String:
			values.Set(name, field.String())
		case field.Kind() == reflect.Bool:
			values.Set(name, "true")
		case field.Kind() == reflect.Int:
			values.Set(name, strconv.FormatInt(field.Int(), 10))
		default:
			values[name] = field.Interface().([]string)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// DecodeQuery reads parameters, which may be spelt with - as flags are. One that
// is unknown, repeated or empty is refused, since ignoring it would widen the answer.
func DecodeQuery[P any](query string, params *P) error {
	given, err := url.ParseQuery(query)
	if err != nil {
		return apierr.Errorf(api.ErrInvalid, "the query string is not well formed (%w): percent-encode its values", err)
	}
	values := make(url.Values, len(given))
	for name, texts := range given {
		name = strings.ReplaceAll(name, "-", "_")
		values[name] = append(values[name], texts...)
	}
	for param, field := range fieldsOf(params) {
		problem := ""
		if texts, ok := values[param.Name]; ok {
			delete(values, param.Name)
			problem = setParam(field, texts)
		} else if param.Required() {
			problem = "is missing"
		}
		if problem != "" {
			return apierr.Errorf(api.ErrInvalid, "the parameter %s %s", param.Name, problem)
		}
	}
	if len(values) == 0 {
		return nil
	}
	var known []string
	for param := range fieldsOf(params) {
		known = append(known, param.Name)
	}
	return apierr.Errorf(api.ErrInvalid, "there is no parameter %.80q here; there are: [%s]", slices.Sorted(maps.Keys(values))[0], strings.Join(known, ", "))
}

func setParam(field reflect.Value, texts []string) (problem string) {
	switch text := texts[0]; {
	case field.Kind() == reflect.Slice:
		field.Set(reflect.ValueOf(texts))
	case len(texts) > 1:
		return "is given twice"
	case field.Kind() == reflect.Bool:
		on, err := strconv.ParseBool(text)
		if err != nil && text != "" {
			return "must be true or false"
		}
		field.SetBool(on || text == "")
	case text == "":
		return "needs a value"
	case field.Kind() == reflect.Int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return "must be a whole number"
		}
		field.SetInt(int64(n))
	default:
		field.SetString(text)
	}
	return ""
}
