package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
)

const longProcess = `name: machines
stages:
  - name: running
    when: seen("cycle")
  - name: worn
    after: [running]
    when: sum(wear) > 3 * count()
  - name: overhauled
    after: [worn]
    when: count("service") > 2 * count("fault")
  - name: troubled
    when: count("fault") >= 30
    flag: true
`

const machines = 20

// longWorkload is a few machines that report all day for months.
func longWorkload(size int, groups []func(*bench) []trial) *workload {
	p := &process{
		definition: longProcess,
		facts: []string{
			seen("cycle"), "sum(wear) AS wear", "count(*) AS reports",
			"count(CASE WHEN type = 'service' THEN 1 END) AS services", "count(CASE WHEN type = 'fault' THEN 1 END) AS faults",
		},
		stages: []stage{
			{name: "running", when: "cycle = 1"},
			{name: "worn", when: "wear > 3 * reports"},
			{name: "overhauled", when: "services > 2 * faults"},
			{name: "troubled", when: "faults >= 30", flag: true},
		},
	}
	return &workload{
		name: "long", generate: writeLong, size: size, groups: groups, process: p,
		columns: []column{
			{path: "temperature", sqlType: floatType, queried: true},
			{path: "wear", sqlType: integerType, queried: true},
			{path: "mode", sqlType: textType, queried: true},
			{path: "lot", sqlType: textType, queried: true, indexed: true},
			{path: "fault.code", sqlType: "SMALLINT", queried: true},
		},
		reads: []read{
			history(), newest(), oneHour(),
			countRare("temperature > 95", "temperature > 95"),
			countRare("fault.code >= 80", "fault_code >= 80"),
			lookup("lot"),
			countCommon(`temperature > 70 and actor == "shift-2"`, "temperature > 70 AND actor = 'shift-2'"),
			countAndSum("wear", "mode", 0), countByDayAndType(), percentile("temperature"),
			freshBoard(p), indexedBoard(p), oldestIn(p, "worn"),
		},
	}
}

func writeLong(w io.Writer, size int, seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 2))
	modes := []string{"idle", "cutting", "cutting", "drilling", "polishing", "cooling"}
	out := bufio.NewWriter(w)
	var reports [machines]int
	for i := range size {
		machine, kind, fault := r.IntN(machines), "cycle", ""
		switch draw := r.IntN(1000); {
		case draw < 1:
			kind, fault = "fault", fmt.Sprintf(`,"fault":{"code":%d}`, r.IntN(100))
		case draw < 3:
			kind = "service"
		case draw < 300:
			kind = "reading"
		}
		reports[machine]++
		fmt.Fprintf(out, `{"subject":"machine-%d","type":%q,"at":%q,"actor":"shift-%d","key":"machine-%d:%d",`,
			machine, kind, instantOf(i, size, 90, r), r.IntN(6), machine, reports[machine])
		fmt.Fprintf(out, `"data":{"temperature":%.1f,"wear":%d,"mode":%q,"lot":"lot-%d-%d"%s}}`+"\n",
			60+10*r.NormFloat64(), r.IntN(4+machine/2), modes[r.IntN(len(modes))], machine, reports[machine]/10, fault)
	}
	return out.Flush()
}
