// Package spelling finds the names that a mistyped one may have meant.
package spelling

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to three names that are a few edits from the given one, or that contain it.
func Nearest(name string, known iter.Seq[string]) []string {
	const longest = 128 // the cost of a distance is the product of the lengths
	distances, wanted := map[string]int{}, strings.ToLower(name)
	tolerance := 1 + len(name)/4
	for candidate := range known {
		lower := strings.ToLower(candidate)
		if len(name) <= longest && max(len(lower)-len(wanted), len(wanted)-len(lower)) <= tolerance {
			if d := levenshtein.ComputeDistance(wanted, lower); d <= tolerance {
				distances[candidate] = d
				continue
			}
		}
		if min(len(lower), len(wanted)) > 2 && (strings.Contains(lower, wanted) || strings.Contains(wanted, lower)) {
			distances[candidate] = tolerance + 1
		}
	}
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return names[:min(len(names), 3)]
}
