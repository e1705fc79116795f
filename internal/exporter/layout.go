package exporter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// A layout is the columns that a set of events needs: the fields, the moves if
// there are any, a column a path, and the whole data if those leave any out.
type layout struct {
	paths     []*pathColumn
	byPath    map[string]*pathColumn
	moves     bool
	wholeData bool
	events    int64
}

// A pathColumn describes the values at one data path.
type pathColumn struct {
	path, name string
	index      int   // its place among the paths
	events     int64 // how many have it
	// It first appears in this event, after the paths with a lower rank.
	firstEvent, rank int64
	profile
}

func byAppearance(a, b *pathColumn) int {
	return cmp.Or(cmp.Compare(a.firstEvent, b.firstEvent), cmp.Compare(a.rank, b.rank))
}

// arrange chooses, orders and names the columns, given all paths.
func (l *layout) arrange() {
	l.paths = slices.SortedFunc(maps.Values(l.byPath), byAppearance)
	if len(l.paths) > maxPathColumns {
		l.keepCommonPaths()
	}
	l.byPath = map[string]*pathColumn{}
	for i, c := range l.paths {
		c.index = i
		l.byPath[c.path] = c
	}
	l.nameColumns()
}

// keepCommonPaths drops the rarest paths, and any so rare that its empty cells
// would outweigh its values: keys that are really ids must not multiply the file.
func (l *layout) keepCommonPaths() {
	l.wholeData = true
	l.paths = slices.DeleteFunc(l.paths, func(c *pathColumn) bool { return c.events == 1 || c.events*maxPathColumns < l.events })
	slices.SortStableFunc(l.paths, func(a, b *pathColumn) int { return cmp.Compare(b.events, a.events) })
	l.paths = slices.Clone(l.paths[:min(len(l.paths), maxPathColumns)])
	slices.SortFunc(l.paths, byAppearance)
}

// nameColumns gives names that differ by more than case, which SQL engines ignore.
func (l *layout) nameColumns() {
	reserved := append([]string{"", movesName, wholeDataName}, fieldNames...)
	taken := map[string]bool{}
	var clashing []*pathColumn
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
