package reference

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// SameJSON reports whether two texts are the same JSON value. Key order and the
// spelling of numbers do not count; every digit does. Invalid JSON equals nothing.
func SameJSON(a, b []byte) bool {
	var x, y any
	return json.Valid(a) && json.Valid(b) && decode(a, &x) == nil && decode(b, &y) == nil && same(x, y)
}

func same(a, b any) bool {
	switch x := a.(type) {
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, same)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, same)
	case json.Number:
		y, ok := b.(json.Number)
		return ok && compareNumbers(x, y) == 0
	case time.Time:
		y, ok := b.(time.Time)
		return ok && x.Equal(y)
	}
	return a == b
}

// mergePatch applies RFC 7386 and changes neither argument.
func mergePatch(target any, patch map[string]any) map[string]any {
	merged := map[string]any{}
	if object, ok := target.(map[string]any); ok {
		maps.Copy(merged, object)
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case map[string]any:
			merged[key] = mergePatch(merged[key], value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// reach lists the values at a dotted path, wherever the keys split it.
func reach(value any, path string) []any {
	var found []any
	for _, item := range flatten(value) {
		object, _ := item.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if key == path {
				found = append(found, flatten(object[key])...)
			} else if rest, ok := strings.CutPrefix(path, key+"."); ok {
				found = append(found, reach(object[key], rest)...)
			}
		}
	}
	return found
}

// flatten opens arrays at any depth and drops nulls.
func flatten(value any) []any {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		var items []any
		for _, item := range value {
			items = append(items, flatten(item)...)
		}
		return items
	}
	return []any{value}
}
