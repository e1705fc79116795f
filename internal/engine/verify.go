package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/daybook/daybook/api"
	"github.com/daybook/daybook/internal/apierr"
	"github.com/daybook/daybook/internal/block"
	"github.com/daybook/daybook/internal/ledger"
	"github.com/daybook/daybook/internal/part"
	"github.com/daybook/daybook/internal/row"
	"github.com/daybook/daybook/internal/snapshot"
	"github.com/daybook/daybook/internal/wal"
)

// Verify reads the store file, the manifest, the log and every block from the disk again. It
// replaces the sidecars that differ from what their blocks give.
func (b *Book) Verify(ctx context.Context) (api.Verification, error) {
	b.merging.Lock()
	defer b.merging.Unlock()
	s, err := b.Snapshot()
	if err != nil {
		return api.Verification{}, err
	}
	defer s.Release()
	v := api.Verification{Book: b.name, Events: s.Events(), Blocks: len(s.Blocks.Parts)}
	// report keeps damage for the result, and returns any other error.
	report := func(err error) error {
		if errors.Is(err, api.ErrDamaged) {
			v.Damaged = append(v.Damaged, err.Error())
			return nil
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, err := range []error{b.verifyStoreFile(), b.verifyLog()} {
		if errors.Is(err, fs.ErrNotExist) {
			err = apierr.Errorf(api.ErrDamaged, "%w", err)
		}
		if err := report(logError(err)); err != nil {
			return v, err
		}
	}
	var sheet ledger.Sheet
	for _, p := range s.Blocks.Parts {
		rebuilt, err := b.shelf.Verify(p.Info, func(b *block.Block) { verifyRows(b, &p.Info, &sheet) })
		v.Rebuilt = append(v.Rebuilt, rebuilt...)
		if err := report(err); err != nil {
			return v, err
		}
	}
	for i := 0; i < len(s.Blocks.Groups) && len(v.Damaged) == 0; i++ {
		rebuilt, err := s.Blocks.Groups[i].Verify()
		v.Rebuilt = append(v.Rebuilt, rebuilt...)
		if err := report(err); err != nil {
			return v, err
		}
	}
	if len(v.Damaged) == 0 {
		v.Damaged = verifyBalances(s, &sheet)
	}
	return v, nil
}

func (b *Book) verifyStoreFile() error {
	if b.shared != nil {
		return b.shared.checkBucket()
	}
	_, err := readEnvelope[identity](b.opts.FS, filepath.Join(b.dir, "..", "..", storeFile))
	return err
}

// verifyLog follows the hash chain from the manifest on the disk to the last acknowledged record.
func (b *Book) verifyLog() error {
	if b.shared != nil {
		return b.shared.log.Check()
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	if b.sealing != nil {
		<-b.sealing // it would trim the log under us
	}
	m, err := readManifest(b.opts.FS, b.dir)
	if err != nil {
		return err
	}
	reached := m.Log == b.mark
	for record, err := range b.log.Read(m.Log) {
		if err != nil {
			return err
		}
		reached = reached || record.Mark == b.mark
	}
	if !reached {
		return apierr.Errorf(api.ErrDamaged, "the log of %s ends before record %d", b.dir, b.mark.Seq)
	}
	if log, ok := b.log.(wal.Checker); ok {
		return log.Check()
	}
	return nil
}

// verifyRows reads every event, checks it against the manifest, and counts its moves.
func verifyRows(b *block.Block, info *part.Info, sheet *ledger.Sheet) {
	var reader block.Reader
	var f row.Fields
	last := info.MinID - 1
	for i := range b.Rows {
		reader.Fields(b, i, &f)
		position := b.Position(i)
		if f.ID <= last || f.ID > info.MaxID || f.At < info.MinAt || f.At > info.MaxAt || position < info.MinPosition || position > info.MaxPosition {
			b.File().Fail(fmt.Sprintf("row %d is out of order, or outside what the manifest says", i))
		}
		last = f.ID
		sheet.AddMoves(f.Moves)
	}
}

// verifyBalances completes a sheet of the blocks' moves, and checks the ledger's two laws.
func verifyBalances(s *snapshot.Snapshot, sheet *ledger.Sheet) (damaged []string) {
	s.AddHeadMoves(sheet)
	totals := map[string]ledger.Amount{}
	for _, line := range sheet.Lines("") {
		totals[line.Asset] = totals[line.Asset].Plus(line.Total)
		if line.Overdrawn() {
			damaged = append(damaged, fmt.Sprintf("the account %q holds %s of %q", line.Account, line.Total, line.Asset))
		}
	}
	for _, asset := range slices.Sorted(maps.Keys(totals)) {
		if total := totals[asset]; !total.IsZero() {
			damaged = append(damaged, fmt.Sprintf("the balances in %q sum to %s, not zero", asset, total))
		}
	}
	return damaged
}
