package wire_test

import (
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/id"
	"github.com/daybook/daybook/internal/must"
	"github.com/daybook/daybook/internal/wire"
)

func TestStepsAreWrittenAsByReflection(t *testing.T) {
	at, event := time.Date(2026, 3, 1, 9, 30, 0, 250, time.UTC), must.Get(id.Parse("ORD0KHTOWnGLuC"))
	for _, step := range []api.Step{
		{At: at, ID: event, Type: "paid"},
		{At: at, ID: event, Type: "a \"b\"\n", Actor: "é", Data: []byte(`{"n":[1,null]}`)},
		{At: at, Entered: []string{"late"}},
	} {
		if got, want := must.Get(wire.AppendStep(nil, &step)), must.Get(wire.AppendJSON(nil, &step)); string(got) != string(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
