package web

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/ledger"
)

const mostBranches = 12

type balanceList struct {
	// Branches total the accounts under each next segment of the prefix.
	Branches []*branch
	Rows     []api.Balance
	Count    int64
	Pager    pager
}

type branch struct {
	Prefix, Asset string
	Accounts      int64
	total         ledger.Amount
}

// Total may be past the range of any one balance.
func (b *branch) Total() string { return grouped(b.total.String()) }

func balances(p *page) error {
	p.Title, p.Tab, p.Live = "Balances", "balances", p.AsOf.IsZero()
	prefix := p.Param("prefix")
	return p.render("balances", struct {
		*page
		List part[balanceList]
	}{p, load(p, func(ctx context.Context) (list balanceList, err error) {
		all, err := p.book.Balances(ctx, prefix, p.clocks())
		list = balanceList{Branches: branchesOf(all, prefix), Count: int64(len(all))}
		list.Rows, list.Pager = pageOf(p, all, pageRows)
		return list, err
	})})
}

// branchesOf returns nothing if there are too many to take in at a glance.
func branchesOf(all []api.Balance, prefix string) (branches []*branch) {
	for _, b := range all {
		name, under := b.Account, min(len(strings.TrimSuffix(prefix, "/"))+1, len(b.Account))
		if slash := strings.IndexByte(name[under:], '/'); slash >= 0 {
			name = name[:under+slash]
		}
		i := slices.IndexFunc(branches, func(other *branch) bool { return other.Prefix == name && other.Asset == b.Asset })
		if i < 0 {
			if i = len(branches); i == mostBranches {
				return nil
			}
			branches = append(branches, &branch{Prefix: name, Asset: b.Asset})
		}
		branches[i].Accounts++
		branches[i].total = branches[i].total.Plus(ledger.AmountOf(b.Balance))
	}
	return branches
}

type entryList struct {
	// Closing holds the last entry in each asset.
	Closing map[string]api.Entry
	Rows    []api.Entry
	Count   int64
	Pager   pager
}

func statement(p *page) error {
	account := p.Param("account")
	if account == "" {
		return p.redirect(p.Link("/balances"))
	}
	p.Title, p.Tab, p.Live = account, "balances", p.skip() == 0 && p.AsOf.IsZero()
	return p.render("statement", struct {
		*page
		List part[entryList]
	}{p, load(p, func(ctx context.Context) (entryList, error) { return p.listEntries(ctx, account) })})
}

// listEntries shows the newest first, though a running balance has to be read from the oldest.
func (p *page) listEntries(ctx context.Context, account string) (entryList, error) {
	list := entryList{Closing: map[string]api.Entry{}}
	var latest []api.Entry
	balances := map[string]ledger.Amount{}
	for entry, err := range p.book.Statement(ctx, account) {
		if err != nil {
			return list, err
		}
		if !p.AsOf.IsZero() {
			if entry.At.After(p.AsOf) {
				continue
			}
			balances[entry.Asset] = balances[entry.Asset].Plus(ledger.AmountOf(entry.Amount))
			entry.Balance = json.Number(balances[entry.Asset].String())
		}
		if latest = append(latest, entry); len(latest) > p.skip()+pageRows+1 {
			latest = latest[1:]
		}
		list.Closing[entry.Asset] = entry
		list.Count++
	}
	slices.Reverse(latest)
	list.Rows, list.Pager = pageOf(p, latest, pageRows)
	return list, nil
}
