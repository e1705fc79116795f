package main

import (
	"os"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/testenv"
)

func TestMain(m *testing.M) {
	runChildIfAsked()
	os.Exit(m.Run())
}

// runBriefly runs the harness and checks that it prints the rows.
func runBriefly(t *testing.T, flags string, rows ...string) {
	t.Helper()
	var out strings.Builder
	brief := "-size 2k -writes 2k -rounds 2 -read-time 1ms -write-time 100ms -patience 1m "
	if err := run(append(strings.Fields(brief+flags), "-dir", t.TempDir()), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, row := range rows {
		if !strings.Contains(out.String(), row) {
			t.Errorf("no %q in\n%s", row, &out)
		}
	}
}

func TestEveryGeneratedWorkloadRuns(t *testing.T) {
	runBriefly(t, "-workloads orders,wide,long,files,growth",
		"### orders, 2k events", "### wide", "### long", "### files", "### growth",
		"| append: calls of 1,000 events |", "the disk's syncs at", "| transfers among", "| import the file: peak memory |",
		"events, not read before |", "events, read again |", "1000× DuckDB", "| disk per event |", "| memory per remembered key |",
		"| cold: open, newest 100 events |", "| command: `show` |", "| command: export Parquet |", "| command: import CSV |")
}

func TestRealLogRuns(t *testing.T) {
	testenv.Shared(t, "logs/helpdesk_pm4py.csv")
	runBriefly(t, "-workloads helpdesk", "| import the file |", "| count by day and type |")
}

func TestDifferentAnswersFailTheTrial(t *testing.T) {
	giving := func(name string, a answer) entrant {
		return entrant{name: name, run: func(int) (sample, error) {
			return sample{values: []float64{1}, answer: func() (answer, error) { return a, nil }}, nil
		}}
	}
	for _, c := range []struct {
		theirs    answer
		tolerance float64
		agree     bool
	}{
		{answer{{"paid", 100.0}}, 0, true},
		{answer{{"paid", 100.5}}, 0, false},
		{answer{{"paid", 100.5}}, 0.01, true},
		{answer{{"paid", 102.0}}, 0.01, false},
		{answer{{"sent", 100.0}}, 0.01, false},
		{answer{{"paid"}}, 0, false},
		{nil, 0, false},
	} {
		tr := trial{metrics: []metric{{}}, tolerance: c.tolerance, entrants: []entrant{giving("a", answer{{"paid", 100.0}}), giving("b", c.theirs)}}
		if _, err := tr.run(1); (err == nil) != c.agree {
			t.Errorf("against %v within %v: %v", c.theirs, c.tolerance, err)
		}
	}
}

func TestRowGivesRatiosSpreadAndVerdict(t *testing.T) {
	taking := func(name string, times ...float64) entrant {
		return entrant{name: name, run: func(round int) (sample, error) { return sample{values: times[round : round+1]}, nil }}
	}
	var out strings.Builder
	table := table{out: &out, columns: []string{daybookName, sqliteName, duckName}}
	err := table.runTrials(&config{rounds: 3}, []trial{{
		metrics:  []metric{{"work", seconds, timesDuck(5)}},
		entrants: []entrant{taking(daybookName, 0.002, 0.001, 0.004), taking(sqliteName, 0.004, 0.004, 0.004), taking(duckName, 0.008, 0.008, 0.008)},
	}})
	want := "| work | 2 ms ±75% | 4 ms ±0% | 8 ms ±0% | **2×** (1–4) SQLite | **4×** (2–8) DuckDB | 5× DuckDB | short |\n"
	if err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %v\n%s\nwant %s", err, &out, want)
	}
}
