package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/testenv"
)

func TestTheGuidesFirstBookWorksAsWritten(t *testing.T) {
	guide, err := os.ReadFile("../../docs/getting-started.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(guide), "## A book of your own")
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += block[1]
	}
	shell := exec.Command(testenv.Program(t, "sh"), "-ec", script) // TestMain has put daybook on PATH
	shell.Dir = t.TempDir()
	shell.Env = append(shell.Environ(), "DAYBOOK_STORE=", "GORACE=atexit_sleep_ms=0")
	out, err := shell.CombinedOutput()
	if err != nil || strings.Contains(string(out), "warning:") || !strings.Contains(string(out), "due 2026-03-05 11:00:00 Europe/Rome") {
		t.Errorf("%v:\n%s", err, out)
	}
}
