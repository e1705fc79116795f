package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/daybook/daybook/api"
)

// An answer is a result in a form that is the same for every database. Each
// cell is nil, a string, a boolean or a float64; times are Unix microseconds.
type answer [][]any

// A result is what a read leaves in memory. It becomes an answer outside the timing.
type result interface {
	answer() (answer, error)
}

type (
	eventList []api.Event
	cellTable [][]any
	jsonTable [][]json.RawMessage
)

// answer leaves ids out, because each database numbers events its own way.
func (events eventList) answer() (answer, error) {
	var a answer
	for _, e := range events {
		data := map[string]any{}
		if len(e.Data) > 0 {
			if err := json.Unmarshal(e.Data, &data); err != nil {
				return nil, err
			}
		}
		sorted, err := json.Marshal(data)
		if err != nil {
			return nil, err
		}
		a = append(a, []any{e.Subject, e.Type, float64(e.At.UnixMicro()), e.Actor, e.Key, string(sorted)})
	}
	return a, nil
}

func (table jsonTable) answer() (answer, error) {
	text, err := json.Marshal(table)
	if err != nil {
		return nil, err
	}
	var cells cellTable
	if err := json.Unmarshal(text, &cells); err != nil {
		return nil, err
	}
	return cells.answer()
}

func (table cellTable) answer() (answer, error) {
	for _, row := range table {
		for i, cell := range row {
			switch v := cell.(type) {
			case nil, bool, float64:
			case int32:
				row[i] = float64(v)
			case int64:
				row[i] = float64(v)
			case *big.Int:
				row[i], _ = v.Float64()
			case time.Time:
				row[i] = float64(v.UnixMicro())
			case string:
				if at, err := time.Parse(time.RFC3339, v); err == nil {
					row[i] = float64(at.UnixMicro())
				} else if n, err := strconv.ParseFloat(v, 64); err == nil && json.Valid([]byte(v)) {
					row[i] = n // Daybook groups "503" with 503
				}
			default:
				return nil, fmt.Errorf("cannot compare a %T", cell)
			}
		}
	}
	return answer(table), nil
}

// differsFrom describes the first difference, or returns "".
func (a answer) differsFrom(b answer, tolerance float64) string {
	if len(a) != len(b) {
		return fmt.Sprintf("%d rows against %d", len(a), len(b))
	}
	for i := range a {
		same := len(a[i]) == len(b[i])
		for j := 0; same && j < len(a[i]); j++ {
			x, xIsNumber := a[i][j].(float64)
			y, yIsNumber := b[i][j].(float64)
			same = a[i][j] == b[i][j] || xIsNumber && yIsNumber && math.Abs(x-y) <= tolerance*math.Abs(y)
		}
		if !same {
			return fmt.Sprintf("row %d is %v against %v", i+1, a[i], b[i])
		}
	}
	return ""
}
