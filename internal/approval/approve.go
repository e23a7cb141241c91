package approval

import (
	"context"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// Approve writes a hold to the mirrors, and uses none of the limit. Each page commits by itself, so other changes flow
// meanwhile, and an interrupted call can be repeated.
func (g *Gate) Approve(ctx context.Context, holdID int64) error {
	var previous state.HeldRow
	for {
		page, err := g.approvePage(ctx, holdID, previous)
		if err != nil || len(page) == 0 {
			return err
		}
		previous = page[len(page)-1]
	}
}

func (g *Gate) approvePage(ctx context.Context, holdID int64, previous state.HeldRow) ([]state.HeldRow, error) {
	unlock, err := g.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	v, err := g.loadHeldPage(ctx, holdID, previous)
	if err != nil || len(v.rows) == 0 {
		return nil, err
	}
	page := xslices.Map(v.rows, func(r *row) state.HeldRow { return r.held[0] })
	v.watermark = g.store.NewWatermark(time.Now())
	return page, v.runTransaction(ctx, state.Durable, func(tx state.Querier) error {
		changed := filterRows(v.rows, (*row).isChanged)
		if err := v.writeRows(ctx, tx, changed); err != nil {
			return err
		}
		if err := v.forwardRows(ctx, tx, changed); err != nil {
			return err
		}
		isRejected := func(r *row) bool { return r.rejection != nil }
		if err := v.saveRejections(ctx, tx, filterRows(v.rows, isRejected)); err != nil {
			return err
		}
		return g.store.UpdateHeldRows(ctx, tx, page, nil)
	})
}

// loadHeldPage returns a review of the hold's rows after previous. Each has its one held row, and next has its values.
// A row whose mirror no pipeline reads any more is unchanged.
func (g *Gate) loadHeldPage(ctx context.Context, holdID int64, previous state.HeldRow) (*review, error) {
	page, err := g.store.ListHeldRowsAfter(ctx, holdID, previous, maxReviewKeys, maxReviewBytes/2)
	if err != nil {
		return nil, err
	}
	v := g.newReview()
	for _, held := range page {
		v.addRow(held.MirrorID, held.Key).held = []state.HeldRow{held}
	}
	for mirror, rows := range groupByMirror(v.rows) {
		if mirror == nil {
			continue
		}
		err := mirror.Table.ReadStoredRows(ctx, listKeys(rows), func(key schema.Key, values schema.Row) error {
			if r := v.rowsByID[rowID{mirrorID: mirror.ID, key: key}]; r != nil {
				r.applied = values.Clone()
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			r.next = applyHeldValues(r.applied, r.held[0])
		}
	}
	return v, nil
}
