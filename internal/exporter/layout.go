package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/flat"
)

// maxPathColumns keeps a table within what spreadsheets and databases open.
const maxPathColumns = 1000

// fieldNames head the first columns of every table.
var fieldNames = []string{"id", "subject", "type", "at", "actor", "key"}

const (
	movesName = "moves"
	// wholeDataName heads the column with the data, as JSON, of each event that
	// has a value for which there is no cell.
	wholeDataName = "data"
)

var errChanged = errors.New("the book changed during the export: run it again")

// A layout is the columns that a set of events needs: the fields, the moves if
// there are any, a column a path, and the whole data if those leave any out.
type layout struct {
	paths     []*column
	byPath    map[string]*column
	moves     bool
	wholeData bool

	walker flat.Walker
	cells  []cell
}

// A column describes the values at one data path.
type column struct {
	path, name string
	index      int   // its place among the paths, at first in order of appearance
	events     int64 // how many have it
	lastEvent  int64
	profile
}

// A cell is one event's value in one column. Null stands for no value.
type cell struct {
	kind flat.Kind
	text []byte
}

func survey(events iter.Seq2[api.Event, error]) (*layout, error) {
	l := &layout{byPath: map[string]*column{}}
	var count int64
	observe := func(path []byte, kind flat.Kind, text []byte) {
		c := l.byPath[string(path)]
		if c == nil {
			c = &column{path: string(path), index: len(l.paths)}
			l.byPath[c.path] = c
			l.paths = append(l.paths, c)
		}
		if c.lastEvent == count { // as in {"a":{"b":1},"a.b":2}
			l.wholeData = true
		} else {
			c.lastEvent = count
			c.events++
		}
		c.observe(kind, text)
	}
	for event, err := range events {
		if err != nil {
			return nil, err
		}
		count++
		l.moves = l.moves || len(event.Moves) > 0
		if err := l.walker.Walk(event.Data, observe); err != nil {
			return nil, fmt.Errorf("data of %s: %w", event.ID, err)
		}
	}
	if len(l.paths) > maxPathColumns {
		l.keepCommonPaths(count)
	}
	l.nameColumns()
	l.cells = make([]cell, len(l.paths))
	return l, nil
}

// keepCommonPaths drops the rarest paths, and any so rare that its empty cells
// would outweigh its values: keys that are really ids must not multiply the file.
func (l *layout) keepCommonPaths(events int64) {
	l.wholeData = true
	l.paths = slices.DeleteFunc(l.paths, func(c *column) bool { return c.events == 1 || c.events*maxPathColumns < events })
	slices.SortStableFunc(l.paths, func(a, b *column) int { return cmp.Compare(b.events, a.events) })
	l.paths = slices.Clone(l.paths[:min(len(l.paths), maxPathColumns)])
	slices.SortFunc(l.paths, func(a, b *column) int { return cmp.Compare(a.index, b.index) })
	l.byPath = map[string]*column{}
	for i, c := range l.paths {
		c.index = i
		l.byPath[c.path] = c
	}
}

// nameColumns gives names that differ by more than case, which SQL engines ignore.
func (l *layout) nameColumns() {
	reserved := append([]string{"", movesName, wholeDataName}, fieldNames...)
	taken := map[string]bool{}
	var clashing []*column
	for _, c := range l.paths {
		c.name = c.path
		if slices.Contains(reserved, strings.ToLower(c.path)) {
			c.name = "data." + c.path // as a filter spells it
		}
		if taken[strings.ToLower(c.name)] {
			clashing = append(clashing, c)
		}
		taken[strings.ToLower(c.name)] = true
	}
	for _, c := range clashing {
		base := c.name
		for n := 2; taken[strings.ToLower(c.name)]; n++ {
			c.name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[strings.ToLower(c.name)] = true
	}
}

// split returns an event's cell for each path, valid until the next call, and
// its whole data if those cells leave a value out.
func (l *layout) split(event *api.Event) (cells []cell, wholeData []byte, err error) {
	for i := range l.cells {
		l.cells[i].kind = flat.Null
	}
	err = l.walker.Walk(event.Data, func(path []byte, kind flat.Kind, text []byte) {
		c := l.byPath[string(path)]
		if c == nil || l.cells[c.index].kind != flat.Null {
			wholeData = event.Data
			return
		}
		l.cells[c.index] = cell{kind, append(l.cells[c.index].text[:0], text...)}
	})
	if wholeData != nil && !l.wholeData || len(event.Moves) > 0 && !l.moves {
		return nil, nil, errChanged
	}
	return l.cells, wholeData, err
}
