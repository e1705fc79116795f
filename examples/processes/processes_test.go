package processes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daybook/daybook/process"
)

func TestExamples(t *testing.T) {
	files, err := filepath.Glob("*_test.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		results, err := process.Test(source, func(name string) ([]byte, error) {
			definition, err := os.ReadFile(name)
			for _, problem := range process.Lint(definition) {
				t.Errorf("%s:%s", name, problem)
			}
			return definition, err
		})
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for _, result := range results {
			if result.Failures != nil {
				t.Errorf("%s:%d: %s\n%s", file, result.Line, result.Name, strings.Join(result.Explain(), "\n"))
			}
		}
	}
}
