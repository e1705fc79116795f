package daybook_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/daybook/daybook/internal/testenv"
)

const module = "github.com/daybook/daybook"

// A package may import only those on earlier lines. Names are without "internal/".
var layers = []string{
	"id horizon calendar vfs testenv must spare lists spelling orders lookup",
	"value",
	"api",
	"apierr carrier wal expr doc yamltree",
	"pages row reference bucket",
	"keys column fold flat aggregate drafter",
	"block condition importer",
	"process index ledger zone digest otlp cloudevents",
	"bloom render",
	"part",
	"head",
	"snapshot",
	"recent",
	"engine query",
	"accounts stages",
	"notify exporter",
	"local",
	"storetest tokens webhook wire shop replica",
	"backup",
	". client",
	"locate cluster",
	"server",
	"web proof",
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func layerOf(path string) int {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path+"/.", module+"/"), "internal/"), "/")
	if name == "cmd" || name == "examples" {
		return len(layers)
	}
	return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), name) })
}

func TestImportsPointOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...") {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is in no layer", paths[0])
			continue
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && !strings.HasPrefix(paths[0], imported+"/") &&
				layerOf(imported) >= layerOf(paths[0]) && layerOf(paths[0]) < len(layers) {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
		}
	}
}

func TestThePublicPackagesLinkLittle(t *testing.T) {
	heavy := []string{"runtime/cgo", "nats-io", "gocloud.dev", "opentelemetry", "parquet", "huma", "prometheus", "cobra"}
	for pkg, more := range map[string]string{".": "net/http", "./client": "internal/engine"} {
		t.Setenv("CGO_ENABLED", "0")
		for _, dependency := range goList(t, "-deps", pkg) {
			if slices.ContainsFunc(append(heavy, more), func(name string) bool { return strings.Contains(dependency, name) }) {
				t.Errorf("%s links %s", pkg, dependency)
			}
		}
	}
}
