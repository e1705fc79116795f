package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
)

// A workload is an input and the questions to ask of it.
type workload struct {
	name string
	// A generated workload writes size events as JSON Lines.
	generate func(w io.Writer, size int, seed uint64) error
	size     int
	// A real log is read from a file instead.
	log *realLog

	// columns lists every data path, for the peers' typed tables.
	columns []column
	// keyType is DuckDB's type for the key, if text is not the best.
	keyType string
	process *process
	reads   []read
	// groups make the rows of the table, in order.
	groups []func(*bench) []trial
	// targeted says that the project's ratios apply. Elsewhere the aim is to lead the best peer.
	targeted bool
}

// A column is a data path, of one or two segments, and its SQL type.
type column struct {
	path, sqlType string
	// Row stores keep data as JSON, and give a column only to the paths that are queried.
	queried, indexed bool
}

const (
	textType    = "TEXT"
	integerType = "INTEGER"
	floatType   = "FLOAT8"
)

func columnName(path string) string { return strings.ReplaceAll(path, ".", "_") }

func (w *workload) queriedColumns() []column {
	return slices.DeleteFunc(slices.Clone(w.columns), func(c column) bool { return !c.queried })
}

// A realLog is a file under DAYBOOK_SHARED/logs.
type realLog struct {
	file    string
	options api.ImportOptions
	// duckOptions are for read_csv. They are empty if DuckDB cannot read the file.
	duckOptions string
	// subject and eventType are the columns that hold them, in SQL.
	subject, eventType string
}

func chooseWorkloads(c *config) ([]*workload, error) {
	var chosen []*workload
	for _, name := range c.workloads {
		before := len(chosen)
		for _, w := range workloads(c.size) {
			ordinary := w.name != growthName && (w.log == nil || c.shared != "")
			switch {
			case name == w.name, name == "logs" && w.log != nil:
				if w.log != nil && c.shared == "" {
					return nil, fmt.Errorf("%s needs DAYBOOK_SHARED to name the directory that holds logs/%s", w.name, w.log.file)
				}
				chosen = append(chosen, w)
			case name == "all" && ordinary, name == "others" && ordinary && w.name != "orders":
				chosen = append(chosen, w)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("%q is not a workload: -help lists them", name)
		}
	}
	return chosen, nil
}

// workloads lists them all. A size of zero leaves each its own.
func workloads(size int) []*workload {
	usual := []func(*bench) []trial{appendTrials, importTrials, readTrials, diskTrials, coldTrials, commandTrials}

	full := ordersWorkload("orders", cmp.Or(size, 10_000_000), slices.Concat(usual, []func(*bench) []trial{keyTrials, httpReadTrials}))
	full.targeted = true
	return slices.Concat([]*workload{
		full,
		wideWorkload(cmp.Or(size, 300_000), usual),
		longWorkload(cmp.Or(size, 500_000), usual),
		ordersWorkload("small", 1000, usual),
		ordersWorkload("files", cmp.Or(size, 1_000_000), []func(*bench) []trial{fileTrials}),
		ordersWorkload(growthName, cmp.Or(size, 100_000_000), nil),
	}, logWorkloads())
}

func logWorkloads() []*workload {
	logs := []struct {
		name string
		realLog
	}{
		{"fines", realLog{file: "road_traffic_fines.xes.gz"}},
		{"sepsis", realLog{
			file: "sepsis_disco_semicolon.csv", subject: `"Case ID"`, eventType: "Activity",
			duckOptions: `delim=';', timestampformat='%Y/%m/%d %H:%M:%S.%g'`,
		}},
		{"helpdesk", realLog{file: "helpdesk_pm4py.csv", subject: `"case:concept:name"`, eventType: "Activity", duckOptions: `delim=','`}},
		{"servicenow", realLog{
			file: "servicenow.csv.gz", subject: "number", eventType: "incident_state",
			options:     api.ImportOptions{Subject: "number", Type: "incident_state", At: "sys_updated_at", Null: []string{"?"}},
			duckOptions: `delim=',', nullstr='?', timestampformat='%d/%m/%Y %H:%M'`,
		}},
	}
	var all []*workload
	for _, l := range logs {
		all = append(all, &workload{
			name: l.name, log: &l.realLog,
			reads:  []read{history(), newest(), countByType(), countByDayAndType()},
			groups: []func(*bench) []trial{importTrials, xesTrials, readTrials, diskTrials},
		})
	}
	return all
}
