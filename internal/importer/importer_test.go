package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/testenv"
)

func TestRealLogs(t *testing.T) {
	serviceNow := api.ImportOptions{Subject: "number", Type: "incident_state", At: "sys_updated_at", Null: []string{"?"}}
	for _, c := range []struct {
		name             string
		opts             api.ImportOptions
		subjects, events int
	}{
		{"road_traffic_fines.xes.gz", api.ImportOptions{Zone: "Europe/Rome"}, 150_370, 561_470},
		{"sepsis.xes.gz", api.ImportOptions{}, 1_050, 15_214},
		{"sepsis_disco_semicolon.csv", api.ImportOptions{Null: []string{"NA"}}, 1_050, 15_214},
		{"helpdesk_pm4py.csv", api.ImportOptions{}, 4_580, 21_348},
		{"servicenow.csv.gz", serviceNow, 20_769, 119_998},
		{"stripe_sync_engine.jsonl", api.ImportOptions{}, 33, 71},
		{"stripe_sync_engine.jsonl", api.ImportOptions{Subject: "id", At: "created"}, 17, 71},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() && c.events > 100_000 {
				t.Skip("a large log")
			}
			t.Parallel()
			file, err := os.ReadFile(testenv.Shared(t, "logs/"+c.name))
			if err != nil {
				t.Fatal(err)
			}
			var k book
			k.mustImport(t, string(file), c.opts, int64(c.events), 0)
			subjects := map[string]bool{}
			for _, r := range k.rows {
				subjects[string(r.Subject())] = true
			}
			if len(subjects) != c.subjects {
				t.Errorf("%d subjects", len(subjects))
			}
			if c.events < 100_000 {
				k.mustImport(t, string(file), c.opts, 0, int64(c.events))
			}
		})
	}
}

func TestRepeating(t *testing.T) {
	const head, a, b = "case,type,at,n\n", "a,x,2026-03-01 10:00,1\n", "b,x,2026-03-01 10:00,2\n"
	var none api.ImportOptions
	var k book
	k.mustImport(t, head+a+a, none, 2, 0)
	k.mustImport(t, strings.ReplaceAll(head+a+a, ",", ";"), none, 0, 2)
	if s := k.mustImport(t, head+b+a+a+a, none, 2, 2); len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "only part") {
		t.Errorf("got the warnings %q", s.Warnings)
	}
	k.mustImport(t, head+a, api.ImportOptions{Source: "branch"}, 1, 0)
	for want, opts := range map[string]api.ImportOptions{
		"at differs (2026-03-01T10:00:00Z before, 2026-03-01T09:00:00Z now)": {Zone: "Europe/Rome"},
		"data.n differs": {Null: []string{"1"}},
	} {
		_, err := k.importFrom(strings.NewReader(head+a), opts, usual)
		if err == nil || !strings.Contains(err.Error(), "f, line 2: key_reused: "+want) || !strings.Contains(err.Error(), "--source") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRepeatingWithoutTimes(t *testing.T) {
	const x, y = `{"subject":"a","type":"x"}` + "\n", `{"subject":"a","type":"x","data":{"n":1}}` + "\n"
	var none api.ImportOptions
	var k book
	k.mustImport(t, x+x, none, 2, 0)
	k.mustImport(t, "[ "+strings.ReplaceAll(x+","+x+","+y, ":", ": ")+"]", none, 1, 2)
	k.mustImport(t, y+x, none, 2, 0) // x follows other rows, so it is another event
	k.mustImport(t, `{"type":"z","key":"1"}`+"\n"+x, none, 2, 0)
	k.mustImport(t, `{"type":"z","key":"2"}`+"\n"+x, none, 2, 0)
	k.mustImport(t, x, api.ImportOptions{Source: "s"}, 1, 0)
}

// Books hold these keys, so a change to them would double every file that is imported again.
func TestMadeKeysNeverChange(t *testing.T) {
	const timed = `{"subject":"a","type":"x","at":"2026-03-01"}` + "\n"
	var k book
	k.mustImport(t, timed+timed+`{"type":"x","key":"k"}`+"\n"+`{"type":"x"}`, api.ImportOptions{Source: "s"}, 4, 0)
	var keys []string
	for _, r := range k.rows {
		var f row.Fields
		r.Split(&f)
		keys = append(keys, string(f.Key))
	}
	if want := []string{"4546fa1acdbf68a1d13929aec7e61a21", "658507d3bfc0764dd12fc3ad829a7b83", "k", "d96ba6c64361f7645674ffe4f71e532b"}; !reflect.DeepEqual(keys, want) {
		t.Errorf("got %#v", keys)
	}
}

func TestInterruptedImportFinishes(t *testing.T) {
	const rows = 10_000
	file := "case,type,at,n\n" + strings.Repeat("a,x,2026-03-01,100\n", rows)
	var k book
	broken := errors.New("broken pipe")
	s, err := k.importFrom(io.MultiReader(strings.NewReader(file[:len(file)-2]), iotest.ErrReader(broken)), api.ImportOptions{}, sizes{1000, 1000})
	if !errors.Is(err, broken) || errors.Is(err, api.ErrInvalid) || s.Applied != rows-1 {
		t.Fatalf("got %+v, %v", s, err)
	}
	k.mustImport(t, file, api.ImportOptions{}, 1, rows-1)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := api.ImportOptions{Progress: func(int64) { cancel() }}
	if s, err := run(ctx, strings.NewReader(file), opts, nil, new(book).open, sizes{1000, 1000}); !errors.Is(err, context.Canceled) || s.Applied >= rows {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestRejects(t *testing.T) {
	const file = "case,type,at,ref\r\na,x,soon,1\r\n\r\nb,x,2026-03-01,2\r\nc,x,2026-03-01,2\r\nd,x,2026-03-01,3\r\n"
	for _, size := range []sizes{usual, tiny} {
		var got []string
		opts := api.ImportOptions{Key: "ref", Reject: func(r api.Rejection) error {
			got = append(got, fmt.Sprintf("%s %d %.10s %s", r.File, r.Line, r.Cause, r.Row))
			return nil
		}}
		s, err := new(book).importFrom(strings.NewReader(file), opts, size)
		want := []string{`f 2 "soon" in  a,x,soon,1`, "f 5 key_reused c,x,2026-03-01,2"}
		if err != nil || s.Applied != 2 || s.Rejected != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, %q", s, err, got)
		}
	}
}

func TestDryRun(t *testing.T) {
	var k book
	s := k.mustImport(t, "Case,Activity,Time\n"+strings.Repeat("a,x,2026-03-01\n", 50), api.ImportOptions{DryRun: true}, 0, 0)
	want := map[string]string{"subject": "Case", "type": "Activity", "at": "Time"}
	if k.opened || len(s.Preview) != previewEvents || s.Preview[0].Subject != "a" || s.Format != "csv" || !reflect.DeepEqual(s.Columns, want) {
		t.Errorf("got %+v", s)
	}
}

// Whatever the file, an import ends without a panic, blames the file, and is safe to repeat.
func FuzzImport(f *testing.F) {
	f.Add("case;type;at;n\r\na;x;13/01/2026 1:00 PM;\"1,5\"\n")
	f.Add(`[{"type":"x","at":1772359200,"data":{}},{"case":1,"event":"y","at":"1 Mar 2026"}]`)
	f.Add(`{"type":"x"}` + "\n" + `{"type":"x","key":"k"}`)
	f.Add(`<log><trace><id key="concept:name" value="&amp;"/><event><id key="type" value="x"/><list key="l"><int key="i" value="1"/></list></event></trace></log>`)
	f.Fuzz(func(t *testing.T, file string) {
		var k book
		opts := api.ImportOptions{Reject: func(api.Rejection) error { return nil }}
		_, err := k.importFrom(strings.NewReader(file), opts, usual)
		if err != nil && !errors.Is(err, api.ErrInvalid) {
			t.Fatal(err)
		}
		k.lines()
		again, againErr := k.importFrom(stream{strings.NewReader(file)}, opts, sizes{usual.survey, tiny.chunk})
		if err == nil && (againErr != nil || again.Applied != 0) {
			t.Fatalf("the second time: %+v, %v", again, againErr)
		}
	})
}

type discard struct{}

func (discard) Commit(_ context.Context, b *row.Batch, _ bool, _ func(int, api.Verdict, string)) (int, int, error) {
	return len(b.Items), 0, nil
}

func BenchmarkJSONLines(b *testing.B) {
	var file bytes.Buffer
	if err := orders.Write(&file, 200_000, 1); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(file.Len()))
	for b.Loop() {
		if _, err := Run(b.Context(), bytes.NewReader(file.Bytes()), api.ImportOptions{}, nil, func() (Sink, error) { return discard{}, nil }); err != nil {
			b.Fatal(err)
		}
	}
}
