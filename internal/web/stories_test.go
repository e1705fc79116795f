//go:build !race

package web_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
	"github.com/daybook/daybook/internal/otlp"
	"github.com/daybook/daybook/internal/storetest"
	"github.com/daybook/daybook/internal/testenv"
)

func stage(name string) string { return fmt.Sprintf("[data-stage=%q]", name) }

func (s site) importShared(book, name string) {
	s.t.Helper()
	file, err := os.Open(testenv.Shared(s.t, name))
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := s.Store.Import(s.t.Context(), book, file, api.ImportOptions{Decoders: []api.RowDecoder{otlp.Rows{}}}); err != nil {
		s.t.Fatal(err)
	}
}

func TestFromTheBoardToALateOrderAndItsReason(t *testing.T) {
	s := serve(t)
	b := openTab(t, s.URL)
	b.visit("/")
	b.sees("main", "daybook import")
	s.orders()
	b.sees("#book-orders", "9 events")
	b.follow(click("#book-orders"))
	b.reads(stage("late")+" .figure", "2")
	b.sees(stage("paid"), "median wait 2d 12h")
	b.follow(keys(stage("late"), kb.Enter))
	b.until(`[...document.querySelectorAll("tbody a")].map(a => a.textContent).join() === "ord-2,ord-3"`)
	b.follow(click("tbody a"))
	b.reads("h1", "ord-2")
	b.sees(".mark", `elapsed(entered("paid"), 48h) and not reached("shipped")`)
	b.sees(".mark", "Ask the warehouse")
	b.sees(".timeline .deadline", "late")
	b.sees("#next", `seen("shipped")`)
	b.sees("#facts", "2000")

	b.follow(click(".move a"))
	b.sees(".tiles", "-10,000")
	b.sees("tbody tr", "ord-4")
	b.follow(keys("#find", "ord-1"+kb.Enter))
	b.sees("#next .due", "due in 17h")
	b.visit("/books/orders/subjects/ord-4")
	b.sees(".timeline .postdated", "postdated: in 4h")
}

func TestTheFinesBoardMovesTo2008(t *testing.T) {
	s := serve(t)
	process, err := os.ReadFile(testenv.Shared(t, "logs/fines.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	storetest.Book(t, s.Store, "fines", api.Settings{Zone: "Europe/Rome"})
	s.importShared("fines", "logs/road_traffic_fines.xes.gz")
	s.book("fines", string(process))
	b := openTab(t, s.URL)
	b.visit("/books/fines")
	b.reads(stage("paid")+" .figure", "60,287")
	b.follow(keys("#as-of", "2008-01-01"+kb.Enter))
	for name, want := range map[string][2]string{
		"created": {"1,498", "101,281"}, "sent": {"13,255", "70,904"}, "notified": {"1,238", "54,913"},
		"penalised": {"14,814", "53,675"}, "in_collection": {"33,440", "33,442"}, "paid": {"37,036", "37,036"},
	} {
		b.reads(stage(name)+" .figure", want[0])
		b.reads(stage(name)+" .reached", want[1])
	}
	b.reads(stage("overdue")+" .figure", "38,209")
	b.reads(stage("sent_late")+" .figure", "37,611")
	b.follow(click(stage("notified")))
	b.reads("#total", "1,238 subjects")

	// The slider changes the page and its URL in place.
	b.visit("/books/fines?as_of=2008-01-01")
	b.do(keys("#scrub", kb.End))
	b.reads(stage("overdue")+" .figure", "50,081")
	b.until(`location.search === "" && !document.getElementById("past") && document.activeElement.id === "scrub"`)
	b.do(chromedp.KeyEvent(kb.Home))
	b.sees("#past", "2000-01-01 00:00:00")
}

func TestAMistypedFilterIsMendedFromItsError(t *testing.T) {
	s := serve(t)
	s.orders()
	b := openTab(t, s.URL)
	b.visit("/books/orders/events")
	b.follow(keys("#where", "amuont >> 2500"+kb.Enter))
	b.sees(".problem", "Column 9")
	b.reads(".problem mark", ">")
	b.follow(click(".problem button"), chromedp.KeyEvent(kb.Delete+kb.Enter))
	b.sees("#advice", "did you mean amount?")
	b.sees("#tail", "No events match")
	b.follow(click(".fix"))
	b.reads("#scan strong", "2 events")
	b.until(`new URL(location).searchParams.get("where") === "amount > 2500"`)

	b.visit("/books/orders/events")
	b.do(keys("#by", "cou"))
	b.sees("#by-offers", "country")
	b.follow(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.follow(click(`#groups a[title="DE"]`))
	b.reads("#scan strong", "4 events")
	b.follow(keys(".bars a", kb.Enter))
	b.reads("#scan strong", "1 event")
	b.sees("#tail details", "ord-2")
}

func TestDraggingOverTheHistogramZooms(t *testing.T) {
	s := serve(t)
	var events []api.Event
	for i := range 100 {
		events = append(events, api.Event{Type: "tick", At: time.Date(2026, 1, 1+i, 12, 0, 0, 0, time.UTC)})
	}
	s.book("days", "", events...)
	b := openTab(t, s.URL)
	b.visit("/books/days/events")
	b.follow(chromedp.DragAndDrop(chromedp.CSS(".bars a:nth-child(11) .slot"), chromedp.CSS(".bars a:nth-child(20) .slot")))
	b.reads("#scan strong", "10 events")
	b.until(`new URL(location).searchParams.get("since") === "2026-01-11T00:00:00"`)
}

func TestAnAppendShowsUpLive(t *testing.T) {
	s := serve(t)
	book := s.orders()
	b := openTab(t, s.URL)
	b.visit("/books/orders/events?where=" + url.QueryEscape(`type == "shipped"`))
	b.do(keys("[name=since]", "half typed"))
	s.append(book, api.Event{Subject: "ord-2", Type: "shipped"}, api.Event{Subject: "ord-9", Type: "placed"})
	b.sees("#tail details", "ord-2")
	b.reads("#scan strong", "2 events")
	b.until(`document.activeElement.value === "half typed"`)

	b.visit("/books/orders")
	b.reads(stage("shipped")+" .figure", "2")
	b.do(keys(stage("paid"), ""))
	s.append(book, api.Event{Subject: "ord-3", Type: "shipped"})
	b.reads(stage("shipped")+" .figure", "3")
	b.until(`document.activeElement.dataset.stage === "paid"`)

	b.expect("net::ERR_")
	b.expect("status of 503")
	s.Stop()
	b.reads("#live", "Offline")
}

func TestADraftIsComparedAndSaved(t *testing.T) {
	s := serve(t)
	book := s.orders()
	b := openTab(t, s.URL)
	b.visit("/books/orders/process")
	b.until(first("#save") + ".disabled")
	b.retype("#draft", "48h", "24x")
	b.sees("#lint .problem", "Line 22")
	b.retype("#draft", "24x", "24h")
	b.reads("#differences "+stage("late")+" .change", "+1")
	b.reads("#current "+stage("late")+" .figure", "2")
	b.reads("#proposed "+stage("late")+" .figure", "3")
	if s.process(book) != orders.Process {
		t.Fatal("comparing changed the process")
	}
	b.do(chromedp.Reload())
	b.reads("#proposed "+stage("late")+" .figure", "3")
	b.follow(click("#save"))
	b.follow(click("#saved a"))
	b.reads(stage("late")+" .figure", "3")
	if got, want := s.process(book), strings.Replace(orders.Process, "48h", "24h", 1); got != want {
		t.Errorf("saved %q, want %q", got, want)
	}
}

func TestAReadOnlyTokenCannotSave(t *testing.T) {
	s := serve(t)
	book := s.orders()
	reader := s.token(api.Token{}, api.Grant{Right: api.Read})
	b := openTab(t, s.URL)
	b.visit("/books/orders/process")
	b.follow(keys("#token", reader.Secret+kb.Enter))
	b.until(`location.pathname === "/books/orders/process" && document.cookie === ""`)
	b.retype("#draft", "48h", "24h")
	b.reads("#differences "+stage("late")+" .change", "+1")
	b.sees("#rights", "admin")
	b.until(first("#save") + ".disabled")

	b.expect("status of 403")
	b.eval(first("#save") + ".disabled = false")
	b.follow(click("#save"))
	b.sees("[role=alert]", "right admin")
	if s.process(book) != orders.Process {
		t.Error("the process was saved")
	}
	b.follow(click("#logout"))
	b.visit("/books/orders")
	b.reads("h1", "Sign in")
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"'><img src=x onerror=alert(1)></textarea></title><script>alert(2)</script>{{.}}&amp;%2F?a=b#c/../d`
	s := serve(t)
	name := marshal(t, hostile)
	process := fmt.Sprintf("name: %[1]s\nstages:\n- {name: %[1]s, hint: %[1]s}\n- {name: next, after: [%[1]s], when: %[2]s}\n"+
		"- {name: %[3]s, flag: true, hint: %[1]s}\n", name, marshal(t, "seen("+fmt.Sprintf("%q", hostile+"!")+")"), marshal(t, hostile+"?"))
	subjects := []string{hostile, "javascript:alert(3)", ".", "..", "/", "//example.invalid", `\`, "a/b/", "%", " "}
	var events []api.Event
	for _, subject := range subjects {
		events = append(events, api.Event{
			Subject: subject, Type: hostile, Actor: hostile, Key: subject, At: time.Now().Add(-time.Hour),
			Data:  marshal(t, map[string]any{hostile: hostile, "span_id": hostile, "parent_span_id": hostile, "duration_nano": 5}),
			Moves: []api.Move{{From: "world/x", To: hostile, Asset: hostile, Amount: 1}},
		})
	}
	s.book("odd", process, events...)
	b := openTab(t, s.URL)
	inert := func() {
		t.Helper()
		b.sees("main", hostile)
		b.until(`document.scripts.length === 1 && !document.querySelector("main img, [onerror]")`)
		b.until(`[...document.querySelectorAll("a[href]")].every(a => new URL(a.getAttribute("href"), location).origin === location.origin)`)
	}
	b.visit("/books/odd")
	inert()
	b.follow(click(".card"))
	b.reads("h1", hostile)
	inert()
	for i, link := range strings.Fields(b.eval(`[...document.querySelectorAll("tbody a")].map(a => a.href).join(" ")`)) {
		b.visit(strings.TrimPrefix(link, s.URL))
		b.reads("h1", subjects[i])
		inert()
	}
	b.follow(click(".move a:last-child"))
	b.reads("h1", hostile)
	for _, path := range []string{"/balances", "/process", "/events?by=actor", "/events?where=" + url.QueryEscape(hostile)} {
		b.visit("/books/odd" + path)
		inert()
	}
	b.visit("/books/odd/events")
	b.follow(keys("#groups a", kb.Enter))
	b.reads("#scan strong", "10 events")
	b.visit("/books/odd/events")
	b.do(keys("#where", "type == "))
	b.sees("#where-offers", "<img src=x")
	inert()
	b.visit("/books/odd/process")
	b.until(fmt.Sprintf("%s.value === %q", first("#draft"), process))
}

func TestATraceDrawsAsAWaterfall(t *testing.T) {
	s := serve(t)
	s.importShared("traces", "logs/otel_demo_traces.jsonl")
	b := openTab(t, s.URL)
	b.visit("/books/traces/subjects/bbad4eb5153b984404dfd154094bb031")
	b.sees("#waterfall h2", "18 spans")
	b.sees("#waterfall details", "HTTP GET")
	b.until(`[...document.querySelectorAll(".indent")].slice(0, 4).map(e => e.getAttribute("width")).join() === "0,12,24,36"`)
}

func TestEveryPageFitsAPhone(t *testing.T) {
	s := serve(t)
	s.append(s.orders(), api.Event{Subject: strings.Repeat("w", 300), Type: strings.Repeat("m", 300)})
	b := openTab(t, s.URL)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{
		"", "/subjects", "/subjects/ord-2", "/subjects/" + strings.Repeat("w", 300), "/events", "/balances", "/statement?account=world/card", "/process",
	} {
		b.visit("/books/orders" + path)
		if width := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); width != "0" {
			t.Errorf("%q is %s pixels too wide", path, width)
		}
	}
	background := "getComputedStyle(document.body).backgroundColor"
	light := b.eval(background)
	b.do(click("#theme"))
	b.visit("/")
	if b.eval(background) == light {
		t.Error("the choice of theme was not kept")
	}
}

func TestControlsOutliveTheArrivalOfSlowParts(t *testing.T) {
	s := serve(t)
	s.orders()
	b := openTab(t, s.URL)
	b.visit("/books/orders?as_of=-2d")
	b.eval(`window.slider = document.getElementById("scrub"), slider.focus(),
		document.getElementById("main").insertAdjacentHTML("afterbegin", " <noscript></noscript> <p id='gone'></p> ")`)
	b.do(chromedp.KeyEvent(kb.End))
	b.until(`!document.getElementById("past") && document.getElementById("live") && document.activeElement === slider`)
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.until(`document.getElementById("past") && document.activeElement === slider`)
}
