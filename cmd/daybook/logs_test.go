package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/testenv"
)

// importLog imports a real log twice, and checks its size and that the second time adds nothing.
func importLog(t *testing.T, file string, subjects, events int, flags ...string) user {
	t.Helper()
	build, _ := debug.ReadBuildInfo()
	if events > 100_000 && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow under the race detector; the smaller logs take the same routes")
	}
	t.Parallel()
	u := newUser(t)
	args := append([]string{"import", "log", testenv.Shared(t, "logs/"+file), "--json"}, flags...)
	u.expect(fmt.Sprintf(`"applied":%d,"replayed":0,"rejected":0`, events), args...)
	u.expect(fmt.Sprintf(`"applied":0,"replayed":%d,"rejected":0`, events), args...)
	u.expect(fmt.Sprintf(`{"count":%d}`, events), "events", "log", "--count", "--json")
	u.expect(fmt.Sprintf(`{"count":%d}`, subjects), "subjects", "log", "--count", "--json")
	return u
}

func (u user) expectBoard(want string, flags ...string) {
	u.t.Helper()
	var got string
	for _, stage := range decode[api.Board](u, append([]string{"board", "log"}, flags...)...)[0].Stages {
		got += fmt.Sprintf("%s %d/%d; ", stage.Name, stage.Current, stage.Reached)
	}
	if got != want {
		u.t.Errorf("board %q:\n got %s\nwant %s", flags, got, want)
	}
}

func TestRoadFines(t *testing.T) {
	u := importLog(t, "road_traffic_fines.xes.gz", 150370, 561470, "--tz", "Europe/Rome")
	u.run("process", "set", "log", testenv.Shared(t, "logs/fines.yaml"))
	u.expectBoard("created 56/150370; sent 21113/103987; notified 0/79860; penalised 9903/79860; " +
		"in_collection 59011/59013; paid 60287/60287; overdue 0/50081; sent_late 0/49772; ")
	u.expectBoard("created 1498/101281; sent 13255/70904; notified 1238/54913; penalised 14814/53675; "+
		"in_collection 33440/33442; paid 37036/37036; overdue 0/38209; sent_late 0/37611; ", "--as-of", "2008-01-01")
	u.expect("2006-10-31 00:00:00  a deadline passed, 90d later  → flagged overdue", "show", "log", "A100")

	u.expect(`{"type":"Payment","count()":77601}`, "stats", "log", "--by", "type", "--json")
	u.expect(`{"type":"Send Fine","count()":103987}`, "stats", "log", "--by", "type", "--json")
	u.expect(`:231}`, "stats", "log", "--subjects", "--select", "distinct(path())", "--json")
	u.expect(`"Create Fine, Send Fine, Insert Fine Notification, Add penalty, Send for Credit Collection","count()":56482}`,
		"stats", "log", "--subjects", "--by", "path()", "--sort", "count() desc", "--limit", "1", "--json")

	const owed = "amount + sum(expense) - sum(paymentAmount)"
	u.expect(`{"count()":90080,"sum(`+owed+`)":8401095.54}`,
		"stats", "log", "--subjects", "--where", owed+" > 0", "--select", "count(), sum("+owed+")", "--json")

	const wait = `p50(first("Send Fine") - first("Create Fine"))`
	days := decode[map[string]float64](u, "stats", "log", "--subjects", "--select", wait)[0][wait] / 86400
	if math.Abs(days/87.96-1) > 0.01 {
		t.Errorf("the median wait is %v days", days)
	}
}

func TestSepsis(t *testing.T) {
	u := importLog(t, "sepsis.xes.gz", 1050, 15214)
	u.expectBoard("triaged 226/1049; treated 823/823; missed_the_hour 0/707; treated_late 0/481; ",
		"--process", testenv.Shared(t, "logs/sepsis.yaml"))
	u.expect(`{"count":1}`, "subjects", "log", "--where", `subject == "NA"`, "--count", "--json")
}

func TestSepsisWithSemicolons(t *testing.T) {
	u := importLog(t, "sepsis_disco_semicolon.csv", 1050, 15214, "--null", "NA")
	u.expect(`{"count":1}`, "subjects", "log", "--where", `subject == "NA"`, "--count", "--json")
}

func TestHelpdesk(t *testing.T) { importLog(t, "helpdesk_pm4py.csv", 4580, 21348) }

func TestServiceNow(t *testing.T) {
	u := importLog(t, "servicenow.csv.gz", 20769, 119998,
		"--subject", "number", "--type", "incident_state", "--at", "sys_updated_at", "--null", "?")
	open := 0.0
	for _, group := range decode[struct {
		Count float64 `json:"count()"`
	}](u, "stats", "log", "--subjects", "--as-of", "2016-04-01", "--where", `not type in ("Resolved", "Closed")`, "--by", "assignment_group") {
		open += group.Count
	}
	if open != 1481 {
		t.Errorf("%v tickets were open", open)
	}
}

func TestStripe(t *testing.T) {
	u := importLog(t, "stripe_sync_engine.jsonl", 17, 71, "--subject", "id", "--at", "created")
	u.expect(`{"count":71}`, "events", "log", "--since", "2011-01-01", "--until", "2030-01-01", "--count", "--json")
}
