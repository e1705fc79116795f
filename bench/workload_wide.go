package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const wideProcess = `name: requests
stages:
  - name: opened
    when: seen("opened")
  - name: routed
    after: [opened]
    when: seen("routed")
  - name: served
    after: [routed]
    when: seen("served") and sum(bytes) > 2000
  - name: dropped
    when: seen("dropped")
    final: true
`

// The sparse paths are g0.f0 to g39.f9.
const wideGroups, wideFields = 40, 10

// wideWorkload is telemetry: each event has about a dozen of four hundred paths.
func wideWorkload(size int, groups []func(*bench) []trial) *workload {
	p := &process{
		definition: wideProcess,
		facts:      []string{seen("opened"), seen("routed"), seen("served"), seen("dropped"), "sum(bytes) AS bytes"},
		stages: []stage{
			{name: "opened", when: "opened = 1"},
			{name: "routed", when: "routed = 1"},
			{name: "served", when: "served = 1 AND bytes > 2000"},
			{name: "dropped", when: "dropped = 1", final: true},
		},
	}
	columns := []column{
		{path: "latency", sqlType: floatType, queried: true},
		{path: "bytes", sqlType: integerType, queried: true},
		{path: "region", sqlType: textType, queried: true},
		{path: "session", sqlType: textType, queried: true, indexed: true},
	}
	for i := range wideGroups * wideFields {
		path := fmt.Sprintf("g%d.f%d", i/wideFields, i%wideFields)
		columns = append(columns, column{path: path, sqlType: wideType(i), queried: path == "g3.f0" || path == "g30.f1"})
	}
	return &workload{
		name: "wide", generate: writeWide, size: size, groups: groups, process: p, columns: columns,
		reads: []read{
			history(), newest(), oneHour(),
			countRare("latency > 20", "latency > 20"),
			countRare("g30.f1 >= 99000", "g30_f1 >= 99000"),
			lookup("session"),
			countCommon(`latency > 0.5 and actor == "edge-7"`, "latency > 0.5 AND actor = 'edge-7'"),
			// Floats add up differently in each order, and Daybook rounds each to nine places.
			countAndSum("g3.f0", "region", 1e-9), countByDayAndType(), percentile("latency"),
			freshBoard(p), indexedBoard(p), oldestIn(p, "routed"),
		},
	}
}

func wideType(path int) string {
	return []string{floatType, integerType, floatType, textType, "BOOLEAN"}[path%5]
}

func writeWide(w io.Writer, size int, seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 1))
	types := []string{"opened", "routed", "routed", "probed", "retried", "cached", "served", "served", "logged", "opened", "measured", "dropped"}
	out := bufio.NewWriter(w)
	var paths []int
	for i := range size {
		request := i/6 + r.IntN(200) // a few hundred are in flight at once
		region := mix(request) % 24
		fmt.Fprintf(out, `{"subject":"tenants/%d/requests/%016x","type":%q,"at":%q,"actor":"edge-%d",`,
			mix(request)%900, mix(request), types[r.IntN(len(types))], instantOf(i, size, 30, r), r.IntN(60))
		fmt.Fprintf(out, `"key":"collector/region-%d/host-%d.fleet.example/partition-%d/offset-%d/%x",`,
			region, r.IntN(3000), r.IntN(64), i, r.Uint64())
		fmt.Fprintf(out, `"data":{"latency":%v,"bytes":%d,"region":"region-%d","session":"session-%x"`,
			math.Exp(1.2*r.NormFloat64()-1), r.IntN(1500), region, mix(r.IntN(size/4)))

		paths = paths[:0]
		for range 4 {
			group := int(wideGroups * math.Pow(r.Float64(), 2))
			for range 3 {
				paths = append(paths, group*wideFields+r.IntN(wideFields))
			}
		}
		slices.Sort(paths)
		writeSparse(out, slices.Compact(paths), r)
		fmt.Fprint(out, "}}\n")
	}
	return out.Flush()
}

// writeSparse gives random values to paths, which are sorted and not empty.
func writeSparse(out io.Writer, paths []int, r *rand.Rand) {
	for i, path := range paths {
		switch group := path / wideFields; {
		case i == 0:
			fmt.Fprintf(out, `,"g%d":{`, group)
		case group != paths[i-1]/wideFields:
			fmt.Fprintf(out, `},"g%d":{`, group)
		default:
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, `"f%d":`, path%wideFields)
		switch wideType(path) {
		case floatType:
			fmt.Fprint(out, r.ExpFloat64()*100)
		case integerType:
			fmt.Fprint(out, r.IntN(100_000))
		case textType:
			fmt.Fprintf(out, `"label-%x"`, mix(path+r.IntN(1+path*5))>>32)
		default:
			fmt.Fprint(out, r.IntN(2) == 0)
		}
	}
	fmt.Fprint(out, "}")
}

// mix turns a counter into a name that looks random.
func mix(n int) uint64 { return rand.NewPCG(uint64(n), 7).Uint64() }

// instantOf spreads events over some days, each up to a minute out of order.
func instantOf(i, size, days int, r *rand.Rand) string {
	gap := time.Duration(days) * 24 * time.Hour / time.Duration(size)
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i)*gap + time.Duration(r.Int64N(int64(time.Minute))))
	return at.Format("2006-01-02T15:04:05.000000Z")
}
