package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/daybook/daybook/api"
)

// A read is one question, as Daybook and as SQL put it.
type read struct {
	name   string
	target target
	ask    func(ctx context.Context, book api.Book, arg argument) (result, error)
	// sql may hold the {words} of a dialect. If it starts with selectEvents, it gives
	// events, which the client puts in id order unless the query has an order.
	sql string
	// argument, if the read has one, makes it from a stored event, or declines the event.
	argument  func(e *api.Event) (argument, bool)
	tolerance float64
	// bySubject reads are the ones that Pebble can serve.
	bySubject bool
	// fresh reads are also timed on arguments that were not asked before.
	fresh bool
	// cold reads are also timed from an empty page cache.
	cold bool
	// scans says that the work grows with the book.
	scans bool
}

// An argument is a text, or the start of an hour, or neither.
type argument struct {
	text string
	hour time.Time
}

const selectEvents = "SELECT id, subject, type, ts, actor, CAST(key AS TEXT), data FROM events "

func timesDuck(times float64) target { return target{peer: duckName, times: times} }

func listEvents(query func(argument) api.Query) func(context.Context, api.Book, argument) (result, error) {
	return func(ctx context.Context, book api.Book, arg argument) (result, error) {
		var events eventList
		for e, err := range book.Events(ctx, query(arg)) {
			if err != nil {
				return nil, err
			}
			events = append(events, e)
		}
		return events, nil
	}
}

func history() read {
	return read{
		name: "one subject's events", target: target{peer: pebbleName, times: 2}, bySubject: true, fresh: true, cold: true,
		ask:      listEvents(func(arg argument) api.Query { return api.Query{Subject: arg.text} }),
		sql:      selectEvents + "WHERE subject = $1",
		argument: func(e *api.Event) (argument, bool) { return argument{text: e.Subject}, true },
	}
}

func newest() read {
	return read{
		name: "newest 100 events", target: timesDuck(20), cold: true,
		ask: listEvents(func(argument) api.Query { return api.Query{List: api.List{Newest: true, Limit: 100}} }),
		// The ids have no gaps. DuckDB takes ten times as long over a LIMIT.
		sql: selectEvents + "WHERE id > (SELECT max(id) - 100 FROM events) ORDER BY id DESC",
	}
}

func oneHour() read {
	return read{
		name: "one hour of `at`", target: timesDuck(4),
		ask:      listEvents(func(arg argument) api.Query { return api.Query{Since: arg.hour, Until: arg.hour.Add(time.Hour)} }),
		sql:      selectEvents + "WHERE ts >= $1 AND ts < $2",
		argument: func(e *api.Event) (argument, bool) { return argument{hour: e.At.Truncate(time.Hour)}, true },
	}
}

func lookup(path string) read {
	return read{
		name: "`" + path + " == …`", target: timesDuck(2),
		ask: listEvents(func(arg argument) api.Query { return api.Query{Where: path + " == " + strconv.Quote(arg.text)} }),
		sql: selectEvents + "WHERE " + columnName(path) + " = $1",
		argument: func(e *api.Event) (argument, bool) {
			_, rest, found := strings.Cut(string(e.Data), `"`+path+`":"`)
			text, _, _ := strings.Cut(rest, `"`)
			return argument{text: text}, found
		},
	}
}

// countRare counts by a condition that few events meet.
func countRare(filter, condition string) read {
	return read{
		name: "count `" + filter + "`", target: timesDuck(4), scans: true,
		ask: func(ctx context.Context, book api.Book, _ argument) (result, error) {
			count, err := book.Count(ctx, api.Query{Where: filter})
			return cellTable{{count.Count}}, err
		},
		sql: "SELECT count(*) FROM events WHERE " + condition,
	}
}

// countCommon counts by a condition that rules out no stretch of the book.
func countCommon(filter, condition string) read {
	r := countRare(filter, condition)
	r.target, r.cold = timesDuck(2), true
	return r
}

func stats(name string, t target, query api.StatsQuery, sql string) read {
	return read{
		name: name, target: t, sql: sql, scans: true,
		ask: func(ctx context.Context, book api.Book, _ argument) (result, error) {
			table, err := book.Stats(ctx, query)
			return jsonTable(table.Rows), err
		},
	}
}

func countAndSum(path, by string, tolerance float64) read {
	r := stats("count and sum by "+by, timesDuck(4),
		api.StatsQuery{Select: "count(), sum(" + path + ")", By: by, Where: "has(" + by + ")"},
		fmt.Sprintf("SELECT %s, count(*), coalesce(sum(%s), 0) FROM events WHERE %[1]s IS NOT NULL GROUP BY 1 ORDER BY 1", columnName(by), columnName(path)))
	r.tolerance = tolerance
	return r
}

func countByType() read {
	return stats("count by type", target{}, api.StatsQuery{By: "type"}, "SELECT type, count(*) FROM events GROUP BY 1 ORDER BY 1")
}

func countByDayAndType() read {
	return stats("count by day and type", timesDuck(6), api.StatsQuery{By: "day(at), type"},
		"SELECT {day}, type, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2")
}

func percentile(path string) read {
	r := stats("p99 of `"+path+"` by type", timesDuck(5), api.StatsQuery{Select: "p99(" + path + ")", By: "type"},
		"SELECT type, percentile_disc(0.99) WITHIN GROUP (ORDER BY "+columnName(path)+") FROM events GROUP BY 1 ORDER BY 1")
	r.tolerance = 0.01
	return r
}

func board(name string, t target, p *process, clocks func() api.Clocks) read {
	return read{
		name: name, target: t, sql: p.boardSQL(), scans: true,
		ask: func(ctx context.Context, book api.Book, _ argument) (result, error) {
			board, err := book.Board(ctx, clocks())
			counts := []any{board.Subjects}
			for _, s := range board.Stages {
				counts = append(counts, s.Current, s.Reached)
			}
			return cellTable{counts}, err
		},
	}
}

// freshBoard names its own instant, which no stage index stands for.
func freshBoard(p *process) read {
	return board("board, folded afresh", timesDuck(3), p, func() api.Clocks { return api.Clocks{Now: time.Now()} })
}

func indexedBoard(p *process) read {
	r := board("board, from the stage index", timesDuck(1000), p, func() api.Clocks { return api.Clocks{} })
	r.cold = true
	return r
}

func oldestIn(p *process, stage string) read {
	return read{
		name: "oldest 100 subjects in `" + stage + "`", target: timesDuck(100), sql: p.oldestSQL(stage), scans: true,
		ask: func(ctx context.Context, book api.Book, _ argument) (result, error) {
			var names cellTable
			for s, err := range book.Subjects(ctx, api.SubjectQuery{Stage: stage, List: api.List{Limit: 100}}) {
				if err != nil {
					return nil, err
				}
				names = append(names, []any{s.Subject})
			}
			return names, nil
		},
	}
}
