package cloudevents_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/cloudevents"
	"github.com/daybook/daybook/internal/engine"
	"github.com/daybook/daybook/internal/reference"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/testenv"
)

const required = `"specversion":"1.0","id":"1","source":"/shop","type":"paid"`

var (
	structured = http.Header{"Content-Type": {"Application/CloudEvents+JSON; charset=utf-8"}}
	batched    = http.Header{"Content-Type": {"application/cloudevents-batch+json"}}
)

func binary(more ...string) http.Header {
	header := http.Header{"Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Source": {"/shop"}, "Ce-Type": {"paid"}}
	for i := 0; i < len(more); i += 2 {
		header.Set(more[i], more[i+1])
	}
	return header
}

func one(t *testing.T, header http.Header, body string) api.Event {
	t.Helper()
	events, err := cloudevents.Decode(header, []byte(body))
	if err != nil || len(events) != 1 {
		t.Fatalf("%s: %v, %v", body, events, err)
	}
	return events[0]
}

func TestModesAgree(t *testing.T) {
	for _, c := range []struct {
		header              http.Header
		body, members, data string
	}{
		{binary(), "", `"data":null,"subject":null`, `{"cloudevent":{@}}`},
		{
			binary("Content-Type", "application/json", "ce-n", "5", "ce-ok", "true"), `{"amount":12345678901234567890.5}`,
			`"n":5,"ok":true,"data":{"amount":12345678901234567890.5}`, `{"amount":12345678901234567890.5,"cloudevent":{@,"n":"5","ok":"true"}}`,
		},
		{binary(), `{"a":1,"cloudevent":2}`, `"data":{"a":1,"cloudevent":2}`, `{"a":1,"cloudevent":{@,"data":{"cloudevent":2}}}`},
		{binary("Content-Type", "application/json"), "[1]", `"datacontenttype":"application/json","data_base64":"WzFd"`, `{"cloudevent":{@,"data":[1]}}`},
		{binary("Content-Type", "text/plain"), "12", `"datacontenttype":"text/plain","data":"12"`, `{"cloudevent":{@,"datacontenttype":"text/plain","data":"12"}}`},
		{binary(), "\xff\xff", `"data_base64":"//8="`, `{"cloudevent":{@,"data_base64":"//8="}}`},
		{
			binary("ce-a", "Euro %E2%82%ac", "ce-b", `"say \"hi\""`, "ce-c", "100%"), "",
			`"a":"Euro €","b":"say \"hi\"","c":"100%"`, `{"cloudevent":{@,"a":"Euro €","b":"say \"hi\"","c":"100%"}}`,
		},
	} {
		text := "{" + required + "," + c.members + "}"
		want := strings.Replace(c.data, "@", `"id":"1","source":"/shop"`, 1)
		for _, e := range []api.Event{one(t, c.header, c.body), one(t, structured, text), one(t, batched, " ["+text+"]\n")} {
			if e.Key != "/shop 1" || e.Actor != "/shop" || e.Type != "paid" || !reference.SameJSON(e.Data, []byte(want)) {
				t.Errorf("%s gave %s in %+v", c.members, e.Data, e)
			}
		}
	}
}

func TestKeysTellPairsApart(t *testing.T) {
	long, keys := strings.Repeat("s", 2000), map[string]bool{}
	for _, pair := range [][2]string{{"a b", "c"}, {"a", "b c"}, {"ab", "c"}, {"a", "bc"}, {long, "1"}, {long, "2"}} {
		e := one(t, binary("ce-source", pair[0], "ce-id", pair[1]), "")
		if keys[e.Key] || len(e.Key) > 1024 || len(e.Actor) > 1024 {
			t.Errorf("%.20q has the key %.80q", pair, e.Key)
		}
		keys[e.Key] = true
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]struct {
		header http.Header
		body   string
	}{
		"id is required":       {binary("ce-id", ""), ""},
		"only 1.0":             {binary("ce-specversion", "0.3"), ""},
		"not a time":           {binary("ce-time", "yesterday"), ""},
		"not UTF-8":            {binary("ce-subject", "%C0%A0"), ""},
		"names no attribute":   {binary("ce-data", "x"), "y"},
		"is invalid JSON":      {binary("Content-Type", "application/ld+json"), "{"},
		"both data and":        {structured, "{" + required + `,"data":1,"data_base64":"AA=="}`},
		"data_base64: illegal": {structured, "{" + required + `,"data_base64":"!"}`},
		"event 2 of the batch": {batched, "[{" + required + "},{}]"},
		"must be a JSON array": {batched, "{" + required + "}"},
		"nothing after it":     {batched, "[][]"},
		"event 1 of the batch": {batched, "["},
	} {
		if _, err := cloudevents.Decode(c.header, []byte(c.body)); !errors.Is(err, api.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGoogleExamples(t *testing.T) {
	lines, err := os.ReadFile(testenv.Shared(t, "logs/cloudevents_google.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, store := t.Context(), storetest.Open(t, t.TempDir(), engine.Options{})
	if _, err := store.Import(ctx, "google", bytes.NewReader(lines), api.ImportOptions{}); err == nil || !strings.Contains(err.Error(), "holds CloudEvents") {
		t.Errorf("without the decoder: %v", err)
	}
	array := "[" + strings.ReplaceAll(strings.TrimSpace(string(lines)), "\n", ",") + "]"
	for i, file := range []string{string(lines), array} {
		summary, err := store.Import(ctx, "google", strings.NewReader(file), api.ImportOptions{Decoders: []api.RowDecoder{cloudevents.Rows{}}})
		if err != nil || summary.Applied+summary.Replayed != 3 || summary.Replayed != int64(3*i) || summary.Format != "cloudevents" {
			t.Fatalf("%+v, %v", summary, err)
		}
	}
	const where = `subject == "objects/MyFile" and type contains "finalized" and at == "2021-11-25T21:04:32.279744Z" and generation == 96883251 and cloudevent.bucket == "sample-bucket"`
	if got, err := storetest.Book(t, store, "google", api.Settings{}).Count(ctx, api.Query{Where: where}); got.Count != 1 {
		t.Errorf("%+v, %v", got, err)
	}
}
