package approval

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

var (
	// errTooLarge ends a review whose rows exceed maxReviewBytes.
	errTooLarge = errors.New("the rows under review are too large")
	// errTrialEnded rolls back a transaction.
	errTrialEnded = errors.New("the trial has ended")
)

type rowID struct {
	mirrorID string
	key      schema.Key
}

// review is a set of master rows in memory.
type review struct {
	gate     *Gate
	rows     []*row
	rowsByID map[rowID]*row
	// watermark is the oldest among the entries of the rows.
	watermark state.Watermark
	byteCount int
	// loadedCount is the number of leading rows whose values have been read.
	loadedCount int
	// countsMatchingRows is set once the rule has failed for a row of a live table.
	countsMatchingRows bool
}

func (g *Gate) newReview() *review {
	return &review{gate: g, rowsByID: map[rowID]*row{}}
}

// addEntry adds the keys of entry as rows of t.
func (v *review) addEntry(entry state.QueueEntry, t *transaction) {
	t.observeWatermark(entry.Watermark)
	if len(v.rows) == 0 || entry.Watermark.Sequence < v.watermark.Sequence {
		v.watermark = entry.Watermark
	}
	for _, key := range entry.Keys {
		r := v.addRow(entry.TargetID, key)
		if len(r.transactions) == 0 || r.transactions[len(r.transactions)-1] != t {
			r.transactions = append(r.transactions, t)
			t.rows = append(t.rows, r)
		}
	}
}

// addRow returns the row if the review has it already.
func (v *review) addRow(mirrorID string, key schema.Key) *row {
	id := rowID{mirrorID: mirrorID, key: key}
	if v.rowsByID[id] == nil {
		v.rowsByID[id] = &row{mirror: v.gate.mirrors[mirrorID], key: key}
		v.rows = append(v.rows, v.rowsByID[id])
	}
	return v.rowsByID[id]
}

// loadRows reads the rows that were added since the last call, and returns them.
func (v *review) loadRows(ctx context.Context) ([]*row, error) {
	added := v.rows[v.loadedCount:]
	v.loadedCount = len(v.rows)
	for mirror, rows := range groupByMirror(added) {
		if err := v.loadMirrorRows(ctx, mirror, listKeys(rows)); err != nil {
			return nil, err
		}
	}
	for _, r := range added {
		r.separateHeldValues()
	}
	return added, nil
}

func (v *review) loadMirrorRows(ctx context.Context, mirror *Mirror, keys []schema.Key) error {
	setMaster := v.newVisitor(mirror, func(r *row, values schema.Row) { r.master = values })
	rejected, err := mirror.Table.ReadMasterRows(ctx, keys, setMaster)
	if err != nil {
		return err
	}
	for _, rejection := range rejected {
		if r := v.rowsByID[rowID{mirrorID: mirror.ID, key: rejection.Key}]; r != nil {
			r.rejection = &rejection
		}
	}
	setApplied := v.newVisitor(mirror, func(r *row, values schema.Row) { r.applied = values })
	if err := mirror.Table.ReadStoredRows(ctx, keys, setApplied); err != nil || !v.gate.mayHaveHolds {
		return err
	}
	return v.gate.store.VisitHeldRowsByKey(ctx, mirror.ID, keys, func(held state.HeldRow) error {
		r := v.rowsByID[rowID{mirrorID: mirror.ID, key: held.Key}]
		r.held = append(r.held, held)
		return v.addBytes(held.Old.Size() + held.New.Size())
	})
}

// newVisitor skips a row whose key equals one of the review's, but has another text, as 1.00 has for 1.0.
func (v *review) newVisitor(mirror *Mirror, setValues func(*row, schema.Row)) VisitFunc {
	return func(key schema.Key, values schema.Row) error {
		if r := v.rowsByID[rowID{mirrorID: mirror.ID, key: key}]; r != nil {
			setValues(r, values.Clone())
		}
		return v.addBytes(values.Size())
	}
}

// addBytes accepts one row of any size.
func (v *review) addBytes(byteCount int) error {
	v.byteCount += byteCount
	if v.byteCount > maxReviewBytes && len(v.rows) > 1 {
		return errTooLarge
	}
	return nil
}

// runTransaction commits work, unless that returns errTrialEnded. After an errs.RowError, it removes the cause and
// calls work again.
func (v *review) runTransaction(
	ctx context.Context, durability state.Durability, work func(state.Querier) error,
) error {
	for {
		err := v.gate.store.RunFenced(ctx, durability, work)
		if !errs.Is[*errs.RowError](err) {
			return err
		}
		hasRejected, rejectErr := v.rejectUnstorableRows(ctx)
		if rejectErr != nil {
			return rejectErr
		}
		if !hasRejected && v.countsMatchingRows {
			return err
		}
		v.countsMatchingRows = v.countsMatchingRows || !hasRejected
	}
}

// rejectUnstorableRows makes each row that its mirror refuses count as absent.
func (v *review) rejectUnstorableRows(ctx context.Context) (hasRejected bool, err error) {
	tryWrite := func(rows []*row) error {
		err := v.gate.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
			return cmp.Or(v.writeRows(ctx, tx, rows), errTrialEnded)
		})
		if errors.Is(err, errTrialEnded) {
			return nil
		}
		return err
	}
	isStored := func(r *row) bool { return r.isChanged() && r.next != nil }
	err = errs.IsolateRowErrors(filterRows(v.rows, isStored), tryWrite, func(r *row, rowErr *errs.RowError) {
		hasRejected = true
		r.rejection = new(schema.NewMissingRow(r.key, rowErr))
		r.master = nil
		r.separateHeldValues()
	})
	return hasRejected, err
}

func (v *review) writeRows(ctx context.Context, tx state.Querier, rows []*row) error {
	for mirror, group := range groupByMirror(rows) {
		if err := mirror.Table.WriteChanges(ctx, tx, xslices.Map(group, (*row).getChange), v.watermark); err != nil {
			return err
		}
	}
	return nil
}

// runTrial writes rows in tx, and sets the liveRowCount of each.
func (v *review) runTrial(ctx context.Context, tx state.Querier, rows []*row) error {
	if err := v.writeRows(ctx, tx, rows); err != nil {
		return err
	}
	for mirror, group := range groupByMirror(rows) {
		if err := v.countLiveRows(ctx, tx, mirror, group); err != nil {
			return err
		}
	}
	return nil
}

// countLiveRows counts the rows of a match value once. Among master rows that share it, they go to one that has it now.
func (v *review) countLiveRows(ctx context.Context, tx state.Querier, mirror *Mirror, rows []*row) error {
	owners := map[schema.Key]*row{}
	for _, r := range rows {
		r.liveRowCount = 0
		for _, value := range mirror.Table.ListMatchValues(r.getChange()) {
			if owners[value] == nil || r.next != nil {
				owners[value] = r
			}
		}
	}
	if len(owners) == 0 {
		return nil
	}
	values := slices.Collect(maps.Keys(owners))
	for _, dependant := range mirror.Dependants {
		countRows := dependant.CountAlteredRows
		if v.countsMatchingRows {
			countRows = dependant.CountMatchingRows
		}
		counts, err := countRows(ctx, tx, values)
		if err != nil {
			return err
		}
		for i, count := range counts {
			owners[values[i]].liveRowCount += count
		}
	}
	return nil
}

// forwardRows queues the match values of rows, which tx has written.
func (v *review) forwardRows(ctx context.Context, tx state.Querier, rows []*row) error {
	priority := state.HighPriority
	if len(rows) > source.MaxHighPriorityKeys {
		priority = state.BulkPriority
	}
	for mirror, group := range groupByMirror(rows) {
		var values []schema.Key
		for _, r := range group {
			values = append(values, mirror.Table.ListMatchValues(r.getChange())...)
		}
		err := mirror.Worker.ForwardValues(ctx, tx, schema.DeduplicateKeys(values), v.watermark, priority)
		if err != nil {
			return err
		}
	}
	return nil
}

// saveOutcomes stores the held values and the rejections of the rows that are not deferred.
func (v *review) saveOutcomes(ctx context.Context, tx state.Querier) error {
	decided := filterRows(v.rows, func(r *row) bool { return !r.isDeferred() })
	var removed, added []state.HeldRow
	for _, r := range decided {
		held := r.stillHeld
		if hold := r.findHold(); hold != nil && r.isChanged() {
			held = r.listHeldWith(hold.ID)
		}
		if !slices.EqualFunc(r.held, held, equalHeldRows) {
			removed = append(removed, r.held...)
			added = append(added, held...)
		}
	}
	if err := v.gate.store.UpdateHeldRows(ctx, tx, removed, added); err != nil {
		return err
	}
	return v.saveRejections(ctx, tx, decided)
}

func (v *review) saveRejections(ctx context.Context, tx state.Querier, rows []*row) error {
	for mirror, group := range groupByMirror(rows) {
		var rejected []schema.RejectedRow
		for _, r := range group {
			if r.rejection != nil {
				rejected = append(rejected, *r.rejection)
			}
		}
		if err := mirror.Worker.SaveOutcome(ctx, tx, listKeys(group), rejected); err != nil {
			return err
		}
	}
	return nil
}
