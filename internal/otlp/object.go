package otlp

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/value"
)

// displaced is where an attribute goes if one of the record's own fields has its name.
const displaced = "attributes"

// An object is a JSON object that is being written. Empty fields are left out.
type object struct{ json []byte }

// An attribute has several values if its key was repeated.
type attribute struct {
	key   string
	first pcommon.Value
	more  []pcommon.Value
}

// newObject starts an object with attributes, keeping the names of its own
// fields free. It does so even for fields that turn out empty, so that a path
// means one thing in every event.
func newObject(dst []byte, attributes pcommon.Map, fields []string) *object {
	o := &object{json: append(dst, '{')}
	var clashing []attribute
	for _, a := range gather(attributes) {
		if fields != nil && (a.key == displaced || slices.Contains(fields, a.key)) {
			clashing = append(clashing, a)
		} else {
			o.attribute(a)
		}
	}
	if len(clashing) > 0 {
		o.name(displaced)
		o.json = append(o.json, '{')
		for _, a := range clashing {
			o.attribute(a)
		}
		o.close()
	}
	return o
}

func gather(attributes pcommon.Map) []attribute {
	list := make([]attribute, 0, attributes.Len())
	places := make(map[string]int, attributes.Len())
	for key, v := range attributes.All() {
		key = validText(key)
		if i, repeated := places[key]; repeated {
			list[i].more = append(list[i].more, v)
		} else {
			places[key] = len(list)
			list = append(list, attribute{key: key, first: v})
		}
	}
	return list
}

func (o *object) attribute(a attribute) {
	if o.name(a.key); len(a.more) == 0 {
		o.json = appendValue(o.json, a.first)
		return
	}
	o.json = appendValue(append(o.json, '['), a.first)
	for _, v := range a.more {
		o.json = appendValue(append(o.json, ','), v)
	}
	o.json = append(o.json, ']')
}

func (o *object) name(name string) {
	if o.json[len(o.json)-1] != '{' {
		o.json = append(o.json, ',')
	}
	o.json = append(appendText(o.json, name), ':')
}

func (o *object) text(name, text string) {
	if text != "" {
		o.name(name)
		o.json = appendText(o.json, text)
	}
}

func (o *object) count(name string, n uint64) {
	if n != 0 {
		o.name(name)
		o.json = strconv.AppendUint(o.json, n, 10)
	}
}

func (o *object) time(name string, t pcommon.Timestamp) {
	if t != 0 {
		o.text(name, timeOf(t).Format(time.RFC3339Nano))
	}
}

// enum writes a value's name, or the number of one that is newer than this code.
func (o *object) enum(name string, n int32, names []string) {
	if n >= 0 && int(n) < len(names) {
		o.text(name, names[n])
	} else {
		o.text(name, strconv.Itoa(int(n)))
	}
}

// nested adds an object or array that has been written.
func (o *object) nested(name string, json []byte) {
	if len(json) > len("{}") {
		o.name(name)
		o.json = append(o.json, json...)
	}
}

func (o *object) close() []byte {
	o.json = append(o.json, '}')
	return o.json
}

// appendList appends a JSON array of n items.
func appendList(dst []byte, n int, appendItem func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, i)
	}
	return append(dst, ']')
}

func appendValue(dst []byte, v pcommon.Value) []byte {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return appendText(dst, v.Str())
	case pcommon.ValueTypeInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case pcommon.ValueTypeDouble:
		return appendDouble(dst, v.Double())
	case pcommon.ValueTypeBool:
		return strconv.AppendBool(dst, v.Bool())
	case pcommon.ValueTypeBytes:
		return appendText(dst, base64.StdEncoding.EncodeToString(v.Bytes().AsRaw()))
	case pcommon.ValueTypeMap:
		return newObject(dst, v.Map(), nil).close()
	case pcommon.ValueTypeSlice:
		items := v.Slice()
		return appendList(dst, items.Len(), func(dst []byte, i int) []byte { return appendValue(dst, items.At(i)) })
	default:
		return append(dst, "null"...)
	}
}

// appendDouble spells what JSON has no number for as OTLP's own JSON does.
func appendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return appendText(dst, "NaN")
	case math.IsInf(f, 1):
		return appendText(dst, "Infinity")
	case math.IsInf(f, -1):
		return appendText(dst, "-Infinity")
	}
	return strconv.AppendFloat(dst, f, 'g', -1, 64)
}

func appendText(dst []byte, text string) []byte { return value.String(validText(text)).AppendJSON(dst) }

// validText spells each byte that is not UTF-8 as \xNN.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var valid strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&valid, `\x%02x`, text[0])
		} else {
			valid.WriteString(text[:size])
		}
		text = text[size:]
	}
	return valid.String()
}

// fit returns as much of a name as a type or an actor can hold.
func fit(name string) (short string, whole bool) {
	if name = validText(name); len(name) <= row.MaxNameBytes {
		return name, true
	}
	return strings.ToValidUTF8(name[:row.MaxNameBytes], ""), false
}

// timeOf returns the zero time for a timestamp that is not set. Unlike AsTime, it does not wrap around.
func timeOf(t pcommon.Timestamp) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(int64(t/1e9), int64(t%1e9)).UTC()
}
