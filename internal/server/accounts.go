package server

import (
	"net/http"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/wire"
)

func (s *Server) accountRoutes() {
	HandleParams(s, Route{
		Method: http.MethodGet, Path: bookPath + "/balances", ID: "listBalances", Summary: "List the balances that are not zero",
		Description: listHelp,
		Right:       api.Read, Reply: Content{wire.JSON: wire.BalancePage{}, wire.JSONLines: api.Balance{}},
	}, listBalances)
	HandleParams(s, Route{
		Method: http.MethodGet, Path: bookPath + "/statement", ID: "getStatement", Summary: "List one account's moves", Description: listHelp,
		Right: api.Read, Reply: Content{wire.JSON: wire.StatementPage{}, wire.JSONLines: api.Entry{}},
	}, statement)
}

func listBalances(c *Call, params *wire.BalanceParams) error {
	p, err := c.pager(params.PageParams)
	if err != nil {
		return err
	}
	clocks := p.Clocks(wire.ClockParams{CutParams: params.CutParams})
	if p.Err == nil && p.at.Query != 0 {
		// Money that moved between two pages would be counted twice, or not at all.
		clocks.KnownAt, p.Err = p.pin(clocks.KnownAt)
	}
	if p.Err != nil {
		return p.Err
	}
	balances, err := p.Balances(c.ctx, params.Prefix, clocks)
	if err != nil {
		return err
	}
	return send(p, func(yield func(api.Balance, error) bool) {
		for _, balance := range balances {
			if !yield(balance, nil) {
				return
			}
		}
	}, layout[api.Balance]{name: "balances", append: appendAny[api.Balance]})
}

func statement(c *Call, params *wire.StatementParams) error {
	p, err := c.pager(params.PageParams)
	if err != nil {
		return err
	}
	return send(p, p.Statement(c.ctx, params.Account), layout[api.Entry]{name: "entries", append: appendAny[api.Entry]})
}
