package main

import "github.com/daybook/daybook/internal/orders"

func ordersWorkload(name string, size int, groups []func(*bench) []trial) *workload {
	const twoDays = "172800000000"
	p := &process{
		definition: orders.Process,
		facts: []string{
			seen("placed"), seen("delivered"), seen("cancelled"), "max(amount) AS amount", "sum(paid) AS paid",
			"{micros}(min(CASE WHEN type = 'paid' THEN ts END)) AS paid_at",
			"{micros}(min(CASE WHEN type = 'shipped' THEN ts END)) AS shipped_at",
		},
		stages: []stage{
			{name: "placed", when: "placed = 1"},
			{name: "paid", when: "paid >= amount"},
			{name: "shipped", when: "shipped_at IS NOT NULL"},
			{name: "delivered", when: "delivered = 1"},
			{name: "cancelled", when: "cancelled = 1", final: true},
			{name: "late", flag: true, when: "paid >= amount AND paid_at + " + twoDays + " <= $1" +
				" AND (shipped_at IS NULL OR shipped_at > paid_at + " + twoDays + ")"},
		},
	}
	return &workload{
		name: name, generate: orders.Write, size: size, groups: groups, process: p, keyType: "UUID",
		columns: []column{
			{path: "amount", sqlType: integerType, queried: true},
			{path: "country", sqlType: textType, queried: true},
			{path: "customer", sqlType: textType, queried: true, indexed: true},
			{path: "sku", sqlType: textType},
			{path: "note", sqlType: textType},
			{path: "paid", sqlType: integerType, queried: true},
			{path: "carrier", sqlType: textType},
			{path: "tracking", sqlType: textType},
			{path: "duration_ms", sqlType: floatType, queried: true},
			{path: "http.status", sqlType: "SMALLINT", queried: true},
		},
		reads: []read{
			history(), newest(), oneHour(),
			countRare("duration_ms > 1000", "duration_ms > 1000"),
			countRare("http.status >= 500", "http_status >= 500"),
			lookup("customer"),
			countCommon(`duration_ms > 100 and actor == "svc-7"`, "duration_ms > 100 AND actor = 'svc-7'"),
			countAndSum("amount", "country", 0), countByDayAndType(), percentile("duration_ms"),
			freshBoard(p), indexedBoard(p), oldestIn(p, "paid"),
		},
	}
}
