package reference

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"
	_ "time/tzdata" // cases name zones that a bare test machine may lack

	"github.com/daybook/daybook/internal/testenv"
)

// FoldCase is one subject's history with the answer that a fold must give.
type FoldCase struct {
	Name    string    `json:"name"`
	TZ      string    `json:"tz"`
	Process Process   `json:"process"`
	Events  []Event   `json:"events"`
	Now     time.Time `json:"now"`
	Want    Result    `json:"want"`
}

// Zone loads the case's time zone.
func (c FoldCase) Zone() *time.Location {
	return must(time.LoadLocation(c.TZ))
}

// FilterCase is a book's events, each with a subject of its own, and filters over them.
type FilterCase struct {
	Events  []Event        `json:"events"`
	Filters []FilterAnswer `json:"filters"`
}

// FilterAnswer lists the subjects that a filter must match, in id order.
type FilterAnswer struct {
	Where string   `json:"where"`
	Want  []string `json:"want"`
}

// FoldCases loads the shared fold cases.
func FoldCases(t testing.TB) []FoldCase {
	t.Helper()
	return load[FoldCase](t, "cases/fold.jsonl")
}

// FilterCases loads the shared filter cases.
func FilterCases(t testing.TB) []FilterCase {
	t.Helper()
	return load[FilterCase](t, "cases/filters.jsonl")
}

func load[Case any](t testing.TB, name string) []Case {
	t.Helper()
	content, err := os.ReadFile(testenv.Shared(t, name))
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	var cases []Case
	for decoder.More() {
		var c Case
		if err := decoder.Decode(&c); err != nil {
			t.Fatalf("%s, case %d: %v", name, len(cases)+1, err)
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s holds no cases", name)
	}
	return cases
}
