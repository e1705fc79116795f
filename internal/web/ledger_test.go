package web_test

import (
	"slices"
	"testing"
)

func TestAStatementFollowsTheClock(t *testing.T) {
	s := serve(t)
	s.orders()
	// The first payment recorded is later than the next two.
	for asOf, want := range map[string][]string{
		"":      {"-10,000", "-6,000", "-3,000", "-1,000"},
		"-48h":  {"-5,000", "-2,000"},
		"-200h": nil,
	} {
		page := s.ask("/books/orders/statement?account=world/card&as_of="+asOf, nil)
		page.want(t, 200, `name="account" value="world/card"`)
		if got := page.find(`<td class="number"><strong>([^<]*)`); !slices.Equal(got, want) {
			t.Errorf("as of %q the balances are %q, want %q", asOf, got, want)
		}
	}
}
