package web_test

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/orders"
)

type answer struct {
	status int
	header http.Header
	body   string
}

// ask posts the form if there is one, and follows no redirect. Headers come in pairs.
func (s site) ask(path string, form url.Values, headers ...string) answer {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(form.Encode()))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Daybook-Wait", "1")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}

func (a answer) want(t *testing.T, status int, texts ...string) {
	t.Helper()
	if a.status != status {
		t.Errorf("status %d, want %d: %.3000s", a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			t.Errorf("no %q in %.6000s", text, a.body)
		}
	}
}

func (a answer) find(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(a.body, -1) {
		found = append(found, match[1])
	}
	return found
}

func (s site) signIn(token api.Token) (cookie string) {
	s.t.Helper()
	set := s.ask("/login", url.Values{"token": {token.Secret}}).header.Get("Set-Cookie")
	if !strings.Contains(set, "HttpOnly; SameSite=Lax") {
		s.t.Fatalf("the cookie is %q", set)
	}
	cookie, _, _ = strings.Cut(set, ";")
	return cookie
}

var bookPages = []string{"", "/subjects", "/events", "/balances", "/statement?account=a", "/process"}

func TestEveryPageOfAnyBookHasThePolicyAndNoFault(t *testing.T) {
	s := serve(t)
	s.orders()
	s.book("empty", "")
	s.book("waiting", orders.Process)
	s.book("flags", "stages: [{name: a, flag: true}]", api.Event{Subject: "s", Type: "t"})
	s.book("ages", orders.Process,
		api.Event{Subject: "s", Type: "placed", At: time.Date(1700, 1, 1, 0, 0, 0, 0, time.UTC)},
		api.Event{Subject: "s", Type: "shipped", At: time.Date(2200, 12, 31, 23, 59, 59, 999999999, time.UTC)})
	paths := []string{"/", "/books/ages/subjects/s", "/books/flags/subjects/s", "/books/orders/process?propose=1"}
	for _, book := range []string{"orders", "empty", "waiting", "flags", "ages"} {
		for _, page := range bookPages {
			paths = append(paths, "/books/"+book+page)
		}
		paths = append(paths, "/books/"+book+"?as_of=1999-01-01", "/books/"+book+"/events?by=day(at),type&select=count(),min(at)")
	}
	for _, path := range paths {
		a := s.ask(path, nil)
		if faults := a.find(`(?s)(class="problem".{0,200}|ZgotmplZ|NaN%|%!)`); a.status != http.StatusOK || faults != nil {
			t.Errorf("%s: status %d, %q", path, a.status, append(faults, a.find(`role="alert">([^<]*)`)...))
		}
		if policy := a.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	s := serve(t)
	s.orders()
	s.ask("/books/nope", nil).want(t, 404, "no book named")
	s.ask("/books/orders/nope", nil).want(t, 404, "no such page")
	s.ask("/books/orders/subjects/nope", nil).want(t, 404, "no subject")
	s.ask("/books/orders/subjects?stage=nope", nil).want(t, 400, "unknown stage")
	s.ask("/books/orders?as_of=soon", nil).want(t, 400, "as_of", "soon")
	s.ask("/books/orders/events?since=soon", nil).want(t, 200, "since: ")
	s.ask("/books/orders/events?before=x", nil).want(t, 200, "before: ")
	s.ask("/books/orders/events?by=(", nil).want(t, 200, "Column 2", "ord-4")
	s.ask("/books/orders/events?where=paid)or(amount", nil).want(t, 200, "Column 5")
	s.ask("/books/orders/events?where="+url.QueryEscape(`type == "payd"`), nil).want(t, 200, "to <code>&#34;paid&#34;</code>")
	s.ask("/books/orders/subjects?where=seen(", nil).want(t, 200, "Column 6")
}

func TestGroupsRoundAveragesButNotSums(t *testing.T) {
	s := serve(t)
	s.book("b", "", api.Event{Type: "t", Data: []byte(`{"n":1000.000000001}`)}, api.Event{Type: "t", Data: []byte(`{"n":3000}`)}, api.Event{Type: "t", Data: []byte(`{"n":0}`)})
	s.ask("/books/b/events?select=sum(n),avg(n)", nil).want(t, 200, ">4,000.000000001<", ">1,333.33<")
}

func TestTokensReachOnlyTheirBooksAndRights(t *testing.T) {
	s := serve(t)
	book := s.orders()
	s.book("secret", "", api.Event{Type: "t"})
	admin := s.token(api.Token{}, api.Grant{Right: api.Admin})
	writer := s.token(admin, api.Grant{Right: api.Write, Books: []string{"orders"}})
	s.ask("/login", url.Values{"token": {"dbk_wrong"}}).want(t, 403, "unknown")
	cookie := s.signIn(writer)
	if books := s.ask("/", nil, "Cookie", cookie).find(`id="book-(\w+)`); len(books) != 1 || books[0] != "orders" {
		t.Errorf("the token sees %q", books)
	}
	for _, page := range append(bookPages, "/names", "/subjects/ord-1") {
		s.ask("/books/orders"+page, nil).want(t, 303)
		s.ask("/books/orders"+page, nil, "Cookie", cookie).want(t, 200)
		s.ask("/books/secret"+page, nil, "Cookie", cookie).want(t, 403)
	}
	s.ask("/v1/books/orders/events", nil, "Cookie", cookie).want(t, 401)

	base := s.ask("/books/orders/process", nil, "Cookie", cookie).find(`name="base" value="(\w+)`)
	draft := url.Values{"draft": {"stages: [{name: a}]"}, "base": base}
	s.ask("/books/orders/process/save", draft).want(t, 401)
	s.ask("/books/orders/process/save", draft, "Cookie", cookie).want(t, 403)
	s.ask("/books/orders/process/save", draft, "Cookie", s.signIn(admin), "Origin", "http://example.invalid").want(t, 403)
	if s.process(book) != orders.Process {
		t.Fatal("the process was saved")
	}
	s.ask("/books/orders/process/save", draft, "Cookie", s.signIn(admin), "Origin", s.URL).want(t, 303)

	if err := s.Tokens.RevokeToken(t.Context(), writer.ID); err != nil {
		t.Fatal(err)
	}
	s.ask("/books/orders", nil, "Cookie", cookie).want(t, 303)
	for _, next := range []string{"//example.invalid", `/\example.invalid`, "https://example.invalid/books/"} {
		if to := s.ask("/login", url.Values{"token": {admin.Secret}, "next": {next}}).header.Get("Location"); to != "/" {
			t.Errorf("signing in with next=%s leads to %s", next, to)
		}
	}
}

func TestARefusedSaveKeepsTheDraft(t *testing.T) {
	s := serve(t)
	book := s.orders()
	base := s.ask("/books/orders/process", nil).find(`name="base" value="(\w+)`)
	save := func(draft string) answer {
		return s.ask("/books/orders/process/save", url.Values{"draft": {draft}, "base": base})
	}
	save("stages: [{name: a, after: [b]}]").want(t, 400, "Not saved", "after: [b]}]</textarea>")
	save("stages: [{name: theirs}]").want(t, 303)
	save("stages: [{name: theirs}]").want(t, 303)
	conflict := save("stages: [{name: mine}]")
	conflict.want(t, 409, "someone saved another", "mine}]</textarea>", `<tr data-stage="theirs">`)
	base = conflict.find(`name="base" value="(\w+)`)
	save("stages: [{name: mine}]").want(t, 303)
	if got := s.process(book); got != "stages: [{name: mine}]" {
		t.Errorf("the process is %q", got)
	}
}

func TestListsPageThroughEveryRowOnce(t *testing.T) {
	s := serve(t)
	events := make([]api.Event, 120)
	for i := range events {
		name := "s" + strings.Repeat("x", i)
		events[i] = api.Event{Subject: name, Type: "placed", Key: name, Moves: []api.Move{{From: "world/a", To: "b/" + name, Asset: "EUR", Amount: 1}}}
	}
	s.book("many", orders.Process, events...)
	for _, list := range []string{
		"/events", "/subjects", "/subjects?stage=placed", "/subjects?stage=placed&where=count()>0", "/balances?prefix=b", "/statement?account=world/a",
	} {
		rows, distinct := 0, map[string]bool{}
		for next := []string{"/books/many" + list}; next != nil; {
			a := s.ask(strings.ReplaceAll(next[0], "&amp;", "&"), nil)
			for _, name := range a.find(`(?:<span>|<td class="label">)<a[^>]*>(?:b/)?(sx*)</a>`) {
				rows, distinct[name] = rows+1, true
			}
			next = a.find(`rel="next" href="([^"]+)`)
		}
		if rows != len(events) || len(distinct) != len(events) {
			t.Errorf("%s has %d rows, %d of them distinct", list, rows, len(distinct))
		}
	}
}

func TestHistogramBarsAgreeWithTheirWindows(t *testing.T) {
	s := serve(t)
	book := s.book("rome", "")
	if err := book.Alter(t.Context(), api.Settings{Zone: "Europe/Rome"}); err != nil {
		t.Fatal(err)
	}
	// The clocks go back in these hours, so some local times happen twice.
	events := make([]api.Event, 60)
	for i := range events {
		events[i] = api.Event{Type: "t", At: time.Date(2025, 10, 25, 23, 5*i, 0, 0, time.UTC)}
	}
	s.append(book, events...)
	links := s.ask("/books/rome/events", nil).find(`<a href="([^"]+)" data-since`)
	if len(links) != len(events) {
		t.Fatalf("%d bars", len(links))
	}
	for _, link := range links {
		s.ask(strings.ReplaceAll(link, "&amp;", "&"), nil).want(t, 200, "<strong>1 event</strong>")
	}
}
