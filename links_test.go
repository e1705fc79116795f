package daybook_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`) // the colon leaves out URLs
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func hasAnchor(page []byte, anchor string) bool {
	for _, h := range heading.FindAllStringSubmatch(string(page), -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	for _, pattern := range []string{"*.md", "bench/*.md", "docs/*.md", "docs/format/*.md"} {
		pages, err := filepath.Glob(pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		for _, page := range pages {
			checkLinks(t, page)
		}
	}
}

func checkLinks(t *testing.T, page string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range link.FindAllStringSubmatch(string(text), -1) {
		target, anchor := page, l[2]
		if l[1] != "" {
			target = filepath.Join(filepath.Dir(page), l[1])
		}
		if _, err := os.Stat(target); err != nil {
			t.Errorf("%s: %v", page, err)
		} else if anchor != "" {
			if content, err := os.ReadFile(target); err != nil || !hasAnchor(content, anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}
