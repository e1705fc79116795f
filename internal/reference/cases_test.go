package reference

import (
	"slices"
	"testing"
)

func TestSharedFoldCases(t *testing.T) {
	for _, c := range FoldCases(t) {
		got, err := Fold(c.Process, c.Events, c.Now, c.Zone())
		if err != nil {
			t.Fatalf("%s: %v", c.Name, err)
		}
		if !got.Equal(c.Want) {
			t.Errorf("%s\n got %s", JSON(c), JSON(got.Result))
		}
	}
}

func TestSharedFilterCases(t *testing.T) {
	for i, c := range FilterCases(t) {
		for _, filter := range c.Filters {
			var got []string
			for _, event := range c.Events {
				if must(Match(filter.Where, event)) {
					got = append(got, event.Subject)
				}
			}
			if !slices.Equal(got, filter.Want) {
				t.Errorf("case %d: %s matched %v, want %v", i+1, filter.Where, got, filter.Want)
			}
		}
	}
}
