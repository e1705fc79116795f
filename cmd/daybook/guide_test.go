package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/testenv"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// scriptOf joins a page's shell blocks. TestMain has put daybook on PATH, so that
// stands in for go run, and the other go commands are left out.
func scriptOf(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + page)
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "go run ./cmd/daybook", "daybook")) {
			if !strings.HasPrefix(line, "go ") {
				script.WriteString(line)
			}
		}
	}
	return script.String()
}

func TestTheFirstPagesWorkAsWritten(t *testing.T) {
	for page, want := range map[string]string{
		"README.md":               `placed +1 +1999`,
		"docs/getting-started.md": `due 2026-03-05 11:00:00 Europe/Rome`,
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			shell := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-ec", scriptOf(t, page))
			shell.Dir = t.TempDir()
			shell.Env = append(shell.Environ(), "DAYBOOK_STORE=", "GORACE=atexit_sleep_ms=0")
			out, err := shell.CombinedOutput()
			if err != nil || strings.Contains(string(out), "warning:") || !regexp.MustCompile(want).Match(out) {
				t.Errorf("%v:\n%s", err, out)
			}
		})
	}
}
