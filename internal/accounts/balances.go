// Package accounts answers questions about moves: balances and statements.
package accounts

import (
	"cmp"
	"context"
	"math"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/aggregate"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/calendar"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/snapshot"
)

// Balances lists the balances under a prefix that are not zero. It reads the moves
// of only those parts that straddle a clock; the others carry their net effect.
func Balances(ctx context.Context, s *snapshot.Snapshot, prefix string, clocks api.Clocks) ([]api.Balance, error) {
	below, err := s.Bound(clocks.KnownAt, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	asOf := int64(math.MaxInt64)
	if !clocks.AsOf.IsZero() {
		asOf = calendar.Nanos(clocks.AsOf)
	}
	var sheet ledger.Sheet
	var reader block.Reader
	for _, p := range s.Parts() {
		switch {
		case !p.HasMoves || p.MinID >= below || p.MinAt > asOf:
		case p.MaxID < below && p.MaxAt <= asOf:
			err = p.AddNet(&sheet, prefix)
		default:
			err = p.Read(func(b *block.Block) {
				for i := range b.Search(below) {
					if b.At.Int(i) <= asOf {
						sheet.AddMovesUnder(reader.Moves(b, i), prefix)
					}
				}
			})
		}
		if err = cmp.Or(err, ctx.Err(), aggregate.Afford(ctx, sheet.Bytes(), "give a longer prefix, or raise --query-memory")); err != nil {
			return nil, err
		}
	}
	lines := sheet.Lines(prefix)
	balances := make([]api.Balance, len(lines))
	for i, line := range lines {
		total, fits := line.Total.Int64()
		if !fits {
			return nil, apierr.Errorf(api.ErrTooLarge, "at that instant %q holds %s of %q, which is past the limit of a balance", line.Account, line.Total, line.Asset)
		}
		balances[i] = api.Balance{Account: line.Account, Asset: line.Asset, Balance: total}
	}
	return balances, nil
}
