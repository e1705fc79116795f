// Package lists reads the iterators in which a book gives its lists.
package lists

import "iter"

// Collect reads a whole list, or returns its first error.
func Collect[T any](list iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
