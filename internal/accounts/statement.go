package accounts

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/query"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/value"
)

// Statement lists an account's moves in id order, with its running balance in each asset.
func Statement(ctx context.Context, s *snapshot.Snapshot, account string) iter.Seq2[api.Entry, error] {
	quoted := string(value.AppendQuoted(nil, []byte(account)))
	q := api.Query{Where: "moves.to == " + quoted + " or moves.from == " + quoted}
	return func(yield func(api.Entry, error) bool) {
		balances := map[string]ledger.Amount{}
		for e, err := range query.Events(ctx, s, q, 0) {
			if err != nil {
				yield(api.Entry{}, err)
				return
			}
			post := func(other, asset string, amount int64) bool {
				balances[asset] = balances[asset].Plus(ledger.AmountOf(amount))
				return yield(api.Entry{
					ID: e.ID, At: e.At, Subject: e.Subject, Type: e.Type,
					Other: other, Asset: asset, Amount: amount, Balance: json.Number(balances[asset].String()),
				}, nil)
			}
			for _, m := range e.Moves {
				if m.To == account && !post(m.From, m.Asset, m.Amount) || m.From == account && !post(m.To, m.Asset, -m.Amount) {
					return
				}
			}
		}
	}
}
