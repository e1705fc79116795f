package importer

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/calendar"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestUntidyTables(t *testing.T) {
	const head, one, two = "Case ID,Activity,Timestamp,note\n", "a,open,2026-03-01 09:30,\"x\n\"\"y\"\"\"\n", "b,shut,2026-03-02,5\" pipe\n"
	const clean = head + one + two
	const want = `a open 2026-03-01T09:30:00Z {"note":"x\n\"y\""}` + "\n" + `b shut 2026-03-02T00:00:00Z {"note":"5\" pipe"}`
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	var samples []sample
	for name, file := range map[string]string{
		"clean": clean, "semicolons": with(",", ";"), "tabs": with(",", "\t"), "bars": with(",", "|"), "spaces": with(",", " , "),
		"crlf": with("\n", "\r\n"), "cr": with("\n", "\r"), "no last line end": strings.TrimSpace(clean),
		"bom": "\uFEFF" + clean, "utf-16": wide, "gzip": gzipped(clean), "gzip twice over": gzipped(head+one) + gzipped(two),
		"sep": "sep=^\n" + with(",", "^"), "blank rows": "\n" + head + "  \n" + one + ",,,\n" + two + "\n",
		"header again": head + one + "\uFEFF" + head + two, "names": with("Case ID,Activity", `"CASE_ID ",activity`),
		"trailing separators": strings.Replace(head, "\n", ",\n", 1) + one + strings.Replace(two, "\n", ",,\n", 1),
	} {
		samples = append(samples, sample{name: name, file: file, want: want})
	}
	check(t, append(samples, sample{name: "title", file: "Case report; May\nType,all\n\n" + clean, want: want, warning: "header is on line 4"}))
}

func TestTables(t *testing.T) {
	const head, start, event = "case,type,at,", "a,x,2026-03-01 10:00,", "a x 2026-03-01T10:00:00Z "
	const semi, semiStart = "case;type;at;", "a;x;2026-03-01 10:00;"
	check(t, []sample{
		{name: "cells", file: head + "a,b,c,d,e,f,g,h,i\n" + start + "-1.50,007,12e45,TRUE,,NA,1234567890123456789,2026-01-02 03:04,1990-01-01\n",
			want: event + `{"a":-1.5,"b":"007","c":"12e45","d":true,"f":"NA","g":"1234567890123456789","h":"2026-01-02T03:04:00Z","i":"1990-01-01T00:00:00Z"}`},
		{name: "null", file: head + "n\nNA,NA,2026-03-01,NA\n", opts: api.ImportOptions{Null: []string{"NA"}}, want: "NA NA 2026-03-01T00:00:00Z"},
		{name: "repeated names", file: head + "id,id,id_2,\n" + start + "1,2,3,4\n", want: event + `{"id":1,"id_3":2,"id_2":3,"column_7":4}`},
		{name: "first present wins", file: "subject,case,event,activity,time,at,resource\ns,c,e,a,t,2026-03-01,r\n",
			want: `c a 2026-03-01T00:00:00Z r {"subject":"s","event":"e","time":"t"}`},
		{name: "flags", file: "n,State,when,by,ref,mail,resource\n1,new,2026-03-01,me,k,m,r\n",
			opts: api.ImportOptions{Subject: "n", Type: "state", At: "when", Actor: "by", Key: "ref", Omit: []string{"Mail"}, Zone: "Europe/Rome"},
			want: `1 new 2026-02-28T23:00:00Z me k {"resource":"r"}`},
		{name: "no such columns", file: "type\nx\n", opts: api.ImportOptions{Subject: "-", At: "-"}, want: "x"},
		{name: "header alone", file: head + "n\n", warning: "no events"},
		{name: "no subject or type", file: "n;state;at\n1;x;2026-03-01\n", err: "there is no column for subject or type: use --subject COLUMN --type COLUMN;"},
		{name: "no subject", file: "n;type;at\n1;x;2026-03-01\n", err: `f, line 1: there is no column for subject: use --subject COLUMN; the columns are "n", "type", "at"`},
		{name: "flag mistyped", file: head + "n\n", opts: api.ImportOptions{Key: "m"}, err: `--key names "m"`},
		{name: "omit mistyped", file: head + "n\n", opts: api.ImportOptions{Omit: []string{"m"}}, err: `--omit names "m"`},
		{name: "long row", file: head + "n\n" + start + "\"\n\"\n" + start + "1,5\n", want: event + `{"n":"\n"}`, err: "line 4: the header has 4 columns and this row has 5"},
		{name: "short row", file: head + "n\na,x,2026-03-01", err: "line 2: the header has 4"},
		{name: "empty time", file: head + "n\na,x,,1\n", err: "line 2: at is missing"},
		{name: "open quote", file: head + "n\n" + start + "\"1\n" + start + "2\n", err: "line 2: a quote opens"},
		{name: "latin-1", file: head + "n\n" + start + "caf\xe9\n", err: "line 2: the text is not valid UTF-8"},
		{name: "wide separator", file: "sep=§\ncase§type§at\n", err: "separator that is not supported"},
		{name: "spreadsheet", file: "PK\x03\x04....", err: "save it as CSV"},
		{name: "cut gzip", file: gzipped(head + "n\n")[:15], err: "cut short"},

		{name: "decimal commas", file: semi + "a;b;c;d\n" + semiStart + "12,5;1.234,50;1,234;1.234\n", want: event + `{"a":12.5,"b":1234.5,"c":1.234,"d":1234}`, warning: "decimal comma"},
		{name: "thousands", file: head + "a,b\n" + start + `"1,234.5",1.234` + "\n", want: event + `{"a":1234.5,"b":1.234}`},
		{name: "not numbers", file: semi + "a;b;c\n" + semiStart + "12,5;192.168.100.200;1,2,3\n", want: event + `{"a":12.5,"b":"192.168.100.200","c":"1,2,3"}`, warning: "decimal comma in a"},
		{name: "open comma", file: semi + "a\n" + semiStart + "1,234\n", err: `line 2: the comma of "1,234" in a may be`},
		{name: "comma told", file: semi + "a\n" + semiStart + "1,234\n", opts: api.ImportOptions{Decimal: "."}, want: event + `{"a":1234}`},
		{name: "open comma in quotes", file: head + "a\n" + start + "\"1,234\"\n", want: event + `{"a":"1,234"}`, warning: "--decimal"},

		{name: "day first", file: head + "due\na,x,1/2/2026 9:05,3/4/2026\nb,x,13/2/2026 9:05,\n",
			want: "a x 2026-02-01T09:05:00Z {\"due\":\"2026-04-03T00:00:00Z\"}\nb x 2026-02-13T09:05:00Z"},
		{name: "another order in data", file: head + "due\na,x,13/2/2026,3/4/2026\nb,x,13/2/2026,3/14/2026\n", warning: "due has its day and month in another order",
			want: "a x 2026-02-13T00:00:00Z {\"due\":\"3/4/2026\"}\nb x 2026-02-13T00:00:00Z {\"due\":\"3/14/2026\"}"},
		{name: "units", file: head + "n\n" + start + "$5.50\n", want: event + `{"n":"$5.50"}`, warning: "n has numbers with a unit"},
		{name: "month first", file: "case,type,at\na,x,01/02/26\nb,x,2/13/26\n", want: "a x 2026-01-02T00:00:00Z\nb x 2026-02-13T00:00:00Z"},
		{name: "open order", file: "case,type,at\na,x,01/01/2026 10:00\na,x,01/02/2026 10:00 PM\n",
			err: `line 3: "01/02/2026 10:00 PM", like the rest of its column, may be day-first or month-first: say which with --time-format '%d/%m/%Y %I:%M %p' or`},
		{name: "open year", file: "case,type,at\na,x,26/01/15\n", err: "day-first or year-first"},
		{name: "both orders", file: "case,type,at\na,x,13/01/2026\na,x,01/13/2026\n", err: `line 3: "01/13/2026" has its day and month in another order than "13/01/2026" on line 2`},
		{name: "order told", file: head + "due\na,x,01/02/2026 10:00,3/4/2026 11:00\n", opts: api.ImportOptions{TimeFormat: "%m/%d/%Y %H:%M"},
			want: `a x 2026-01-02T10:00:00Z {"due":"2026-03-04T11:00:00Z"}`},
		{name: "bad layout", file: head + "n\n", opts: api.ImportOptions{TimeFormat: "dd/MM/yyyy"}, err: "lacks a year"},
	})
}

// What settles a column may come after any amount of input, from a file or a stream.
func TestWholeColumnDecides(t *testing.T) {
	file := "case;type;at;n;pad\n" + strings.Repeat("a;x;01/02/2026;1.234;"+strings.Repeat("p", 1000)+"\n", 3000) + "b;x;13/02/2026;0,5;\n"
	var sought, spooled book
	sought.mustImport(t, file, api.ImportOptions{}, 3001, 0)
	if _, err := spooled.importFrom(stream{strings.NewReader(file)}, api.ImportOptions{}, usual); err != nil {
		t.Fatal(err)
	}
	if got := spooled.lines(); got != sought.lines() || !strings.HasPrefix(got, `a x 2026-02-01T00:00:00Z {"n":1234,`) {
		t.Errorf("got %.100s", got)
	}
}

func TestLateContradictionStoresNothing(t *testing.T) {
	const rows = 20_000
	for _, file := range []string{
		"case,type,at\na,x,13/01/2026\n" + strings.Repeat("a,x,01/02/2026\n", rows) + "a,x,01/13/2026\n",
		`{"case":1,"type":"x","time":"13/01/2026"}` + strings.Repeat("\n"+`{"case":1,"type":"x","time":"01/02/2026"}`, rows) + "\n" + `{"case":1,"type":"x","time":"01/13/2026"}`,
	} {
		var k book
		_, err := k.importFrom(stream{strings.NewReader(file)}, api.ImportOptions{}, usual)
		if err == nil || !strings.Contains(err.Error(), `"01/13/2026" has its day and month in another order than "13/01/2026"`) || k.opened {
			t.Errorf("got %v, and the book was opened: %v", err, k.opened)
		}
	}
}

func TestLateCellsCount(t *testing.T) {
	file := "case;type;at;n;fee\n" + strings.Repeat("a;x;2026-03-01;1;1\n", 20_000) + "b;x;2026-03-01;1.234;$5\nc;x;2026-03-01;0,5;\n"
	var k book
	s := k.mustImport(t, file, api.ImportOptions{}, 20_002, 0)
	if !strings.Contains(k.lines(), `b x 2026-03-01T00:00:00Z {"n":1234,`) || !strings.Contains(strings.Join(s.Warnings, "\n"), `fee has numbers`) {
		t.Errorf("got %s and the warnings %q", k.lines()[len(k.lines())-100:], s.Warnings)
	}
}

func TestOtherHeaderStopsEvenWithRejects(t *testing.T) {
	const file = "case,type,at,net,tax\na,x,2026-03-01,10,2\ncase,type,at,tax,net\nb,x,2026-03-01,2,10\n"
	opts := api.ImportOptions{Reject: func(api.Rejection) error { return nil }}
	s, err := new(book).importFrom(strings.NewReader(file), opts, usual)
	if err == nil || !strings.Contains(err.Error(), "line 3: another header starts here") || s.Applied != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestHabitsOfExports(t *testing.T) {
	const head, start, event = "case,type,at,", "a,x,2026-03-01 10:00,", "a x 2026-03-01T10:00:00Z "
	const semi, semiStart = "case;type;at;", "a;x;2026-03-01 10:00;"
	check(t, []sample{
		{name: "signs", file: head + "a,b,c,d,e,f,g\n" + start + ".5,-.25,\u22123,(12.50),12.50-,+1.50,\"(1,234.50)\"\n",
			want: event + `{"a":0.5,"b":-0.25,"c":-3,"d":-12.5,"e":-12.5,"f":1.5,"g":-1234.5}`},
		{name: "no amounts", file: head + "a,b,c,d,e,f,g\n" + start + "+4930123456,+1.5551234567,-,.,(-1.5),-1.5-,()\n",
			want: event + `{"a":"+4930123456","b":"+1.5551234567","c":"-","d":".","e":"(-1.5)","f":"-1.5-","g":"()"}`},
		{name: "whole in brackets", file: head + "n\n" + start + "(12)\n", want: event + `{"n":"(12)"}`, warning: `n has numbers with a unit or a sign, such as "(12)"`},
		{name: "open comma in brackets", file: semi + "n\n" + semiStart + "(1,234)\n", err: "may be a decimal mark"},
		{name: "currency code", file: head + "n\n" + start + "12.50 EUR\n", want: event + `{"n":"12.50 EUR"}`, warning: "n has numbers with a unit"},
		{name: "millions with points", file: semi + "n\n" + semiStart + "1.234\n" + semiStart + "1.234.567\n",
			want: event + `{"n":1234}` + "\n" + event + `{"n":1234567}`, warning: "decimal comma in n"},
		{name: "millions with commas", file: head + "n\n" + start + "\"1,234\"\n" + start + "\"1,234,567\"\n",
			want: event + `{"n":1234}` + "\n" + event + `{"n":1234567}`},
		{name: "text formulas", file: head + "a,b,c\n" + `="007",x,2026-03-01,="12","=""0""",="a"&"b"` + "\n",
			want: `007 x 2026-03-01T00:00:00Z {"a":"12","b":"0","c":"=\"a\"&\"b\""}`},
		{name: "rounded subject", file: "case,type,at\n1.23457E+11,x,2026-03-01\n", want: "1.23457E+11 x 2026-03-01T00:00:00Z", warning: "a spreadsheet rounded"},
		{name: "stray quotes", file: head + "n\n" + start + "\"hi\nb,x,2026-03-02,5 in\"\n",
			want: event + `{"n":"hi\nb,x,2026-03-02,5 in"}`, warning: "line 3 looks like a row"},
		{name: "date and time", file: "case,type,Date,Time\na,x,13/03/2026,9:30 PM\nb,x,01/04/2026,\n", opts: api.ImportOptions{At: "date+time"},
			want: "a x 2026-03-13T21:30:00Z\nb x 2026-04-01T00:00:00Z"},
		{name: "exponent with a comma", file: semi + "n\n" + semiStart + "-1,5E-05\n", want: event + `{"n":"-1.5E-05"}`},
		{name: "a book's own", file: "id,subject,type,at,actor,key,case,activity,resource\n,a,x,2026-03-01,,,c,y,r\n",
			want: `a x 2026-03-01T00:00:00Z {"case":"c","activity":"y","resource":"r"}`},
		{name: "wrapped rows", file: `{"count":1,"tickets":[{"id":1}]}`, err: `the rows may be inside "tickets"`},
		{name: "empty formula", file: head + "n\n" + start + `=""`, want: strings.TrimSpace(event)},
		{name: "unnamed time", file: "case,type,n,\na,x,\"1\n2,3\",2026-03-01\n", opts: api.ImportOptions{At: "column_4"},
			want: `a x 2026-03-01T00:00:00Z {"n":"1\n2,3"}`},
		{name: "time alone", file: "case,type,Date,Time\na,x,2026-03-13,09:30\n", err: "--at 'DATE+TIME'"},
	})
}

func TestTimes(t *testing.T) {
	rome, _ := calendar.LoadZone("Europe/Rome")
	const want = "2026-03-15T13:30:00Z"
	for _, c := range []struct{ layout, text, want string }{
		{"", "2026-03-15T14:30:00+01:00", want}, {"", "2026-03-15 14:30", want}, {"", "2026/03/15 14:30:00.000", want},
		{"", "2026-03-15 19:00:00+0530", want}, {"", "2026-03-15 13:30:00+00", want}, {"", "2026-03-15 13:30:00 UTC", want},
		{"", "2026-03-15 14:30:00 +0100 CET", want}, {"", "2026-03-15 14:30:00 CET", want}, {"", "2026-03-15 15:30 GMT+2", want},
		{"", "15.03.2026 14:30", want}, {"", "3/15/2026 2:30 PM", want}, {"", "3/15/26, 2:30\u202fpm", want}, {"", "15-MAR-26 02.30.00.000000 PM", want},
		{"", "Sun, 15 Mar 2026 13:30:00 GMT", want}, {"", "March 15th, 2026 at 2:30 PM", want}, {"", "Sun Mar 15 13:30:00 UTC 2026", want},
		{"", "15/Mar/2026:14:30:00 +0100", want}, {"", "20260315T133000Z", want}, {"", "20260315143000", want},
		{"", "1773581400", want}, {"", "1773581400000", want}, {"", "1773581400000000", want}, {"", "1773581400000000000", want},
		{"", "1773581400.25", "2026-03-15T13:30:00.25Z"}, {"", "2026-03-15 14:30:00,123456789", "2026-03-15T13:30:00.123456789Z"},
		{"", "20260315", "2026-03-14T23:00:00Z"}, {"", "3/15/2026 12:05 AM", "2026-03-14T23:05:00Z"},
		{"", "2026-10-25 02:30", "2026-10-25T00:30:00Z"}, {"", "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"}, {"", "2026-03-29 02:30", "2026-03-29T01:30:00Z"},
		{"", "2026-02-30", ""}, {"", "2026-03-15 25:00", ""}, {"", "2026-03-15 14:30 IST", ""}, {"", "46096.6", ""}, {"", "14:30", ""},
		{"", "2026-03-15 14:30 soon enough", ""}, {"", "01/02/2026", ""}, {"", "20260230143000", ""},
		{"", "2026-03-15T14:30+01:00[Europe/Rome]", want}, {"", "2026-03-15T13:30Z[UTC]", want}, {"", "2026-03-15 2:30 p.m.", want},
		{"", "Sun Mar 15 2026 14:30:00 GMT+0100 (Central European Standard Time)", want}, {"", "3/15/2026 2 PM", "2026-03-15T13:00:00Z"},
		{"", "Mar 15 2026  2:30:00:250PM", "2026-03-15T13:30:00.25Z"}, {"", "2026-03-15 02:30+01:00 PM", ""}, {"", "2026-03-15 14", ""},
		{"", "2026-03-15 14:30 (Tokyo)", ""}, {"", "2026-03-15 14:30:00:25", ""},
		{"%d %B %Y, %Hh%M", "15 march 2026, 14h30", want}, {"%Y%m%d%H%M", "202603151430", want}, {"%FT%T.%f%z", "2026-03-15T15:30:00.0+0200", want},
		{"%Y_%m_%d %R %Z", "2026_03_15 14:30 CET", want}, {"%FT%TZ", "2026-03-15T13:30:00Z", want}, {"%s", "60", "1970-01-01T00:01:00Z"},
		{"", "2026031514", ""}, {"%Y%m%d%H", "2026031514", "2026-03-15T13:00:00Z"}, {"", "20260315143000250", "2026-03-15T13:30:00.25Z"},
		{"", "639091818000000000", ""}, {"ticks", "639091818000000000", want}, {"", "134180550000000000", ""}, {"filetime", "134180550000000000", want},
		{"excel", "46096.6041666667", want}, {"excel", "0.6", ""}, {"ticks", "-9000000000000000000", ""}, {"unix", "631152000000", "1990-01-01T00:00:00Z"},
		{"%d/%m/%Y %T", "15/03/2026 14:30", want}, {"%d/%m/%Y", "31/02/2026", ""}, {"%d/%m/%Y", "03/15/2026", ""},
	} {
		clock, err := newClock(rome, c.layout)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if nanos, problem := clock.read([]byte(c.text)); problem == "" && calendar.InRange(nanos) {
			got = calendar.Time(nanos).Format(time.RFC3339Nano)
		}
		if got != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.text, c.layout, got, c.want)
		}
	}
}

func TestNumbersAreUnixTimesOnlyWhenThatIsClear(t *testing.T) {
	column := func(times ...string) string { return "case,type,at\na,x," + strings.Join(times, "\na,x,") + "\n" }
	check(t, []sample{
		{name: "hours", file: column("2026010110"), err: "--time-format '%Y%m%d%H' (2026-01-01 10:00:00) or unix (2034-03-15"},
		{name: "ticks", file: column("639091818000000000"), err: "'ticks' (2026-03-15 14:30:00)"},
		{name: "filetime", file: column("134180550000000000"), err: "'filetime' (2026-03-15 13:30:00)"},
		{name: "short years", file: column("260315143000"), err: "'%y%m%d%H%M%S' (2026-03-15 14:30:00)"},
		{name: "short years that pass for recent times", file: column("1503261430", "1503271430", "1504010900"), err: "'%y%m%d%H%M' (2015-03-26"},
		{name: "day first", file: column("01032026143000"), err: "'%d%m%Y%H%M%S' (2026-03-01"},
		{name: "seconds since 2001", file: column("795274200"), err: "may not be a Unix time"},
		{name: "seconds since 1900", file: column("3982570200"), err: "may not be a Unix time"},
		{name: "in JSON", file: `{"case":"a","activity":"x","timestamp":639091818000000000}`, err: "'ticks'"},
		{name: "one that happens to spell a date", file: column("1711111111"), want: "a x 2024-03-22T12:38:31Z"},
		{name: "a recent one vouches for the rest", file: column("631152000", "1773581400", "4102444800"),
			want: "a x 1990-01-01T00:00:00Z\na x 2026-03-15T13:30:00Z\na x 2100-01-01T00:00:00Z"},
	})
}
