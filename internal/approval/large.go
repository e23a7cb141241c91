package approval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// A transaction that does not fit in memory is moved into a hold that is not open, one queue entry at a time.
// Once all of it is counted, that hold is applied or opened.

// reviewLarge does the next step for t. The first entry of each mirror stays queued until the decision, so that no
// mirror counts as caught up before it.
func (g *Gate) reviewLarge(ctx context.Context, queue *queueSummary, t *transaction) error {
	for _, part := range t.parts {
		if part.LastEntryID == part.FirstEntryID {
			continue
		}
		entries, err := g.holdEntry(ctx, t, part.TargetID, part.LastEntryID)
		if err != nil {
			return err
		}
		return g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
			return g.deleteEntries(ctx, tx, entries)
		})
	}
	var firstEntries []state.QueueEntry
	for _, part := range t.parts {
		entries, err := g.holdEntry(ctx, t, part.TargetID, part.FirstEntryID)
		if err != nil {
			return err
		}
		firstEntries = append(firstEntries, entries...)
	}
	return g.decideLarge(ctx, queue, t, firstEntries)
}

// holdEntry adds the changed rows of one queue entry to the hold of t, and returns that entry. It is idempotent.
func (g *Gate) holdEntry(
	ctx context.Context, t *transaction, mirrorID string, entryID int64,
) (entries []state.QueueEntry, err error) {
	err = g.store.VisitQueueEntries(ctx, []string{mirrorID}, entryID, entryID, func(entry state.QueueEntry) error {
		entries = append(entries, entry)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		page := entry
		for page.Keys = range slices.Chunk(entry.Keys, g.keyLimit) {
			if err := g.holdPage(ctx, t, page); err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// ensureHold also replaces an open hold that has ended with its last row.
func (g *Gate) ensureHold(ctx context.Context, t *transaction) error {
	if t.hold != nil {
		if _, isStored, err := g.store.FindHold(ctx, t.hold.ID); isStored || err != nil {
			return err
		}
	}
	t.hold = g.newHold(t)
	return g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		return g.store.ModifyApproval(ctx, tx, func(approval *state.Approval) error {
			approval.LastHoldID++
			t.hold.ID = approval.LastHoldID
			return g.store.AddHolds(ctx, tx, []state.Hold{*t.hold})
		})
	})
}

func (g *Gate) holdPage(ctx context.Context, t *transaction, page state.QueueEntry) error {
	v := g.newReview()
	t.rows = nil
	v.addEntry(page, t)
	if err := g.ensureHold(ctx, t); err != nil {
		return err
	}
	if _, err := v.loadRows(ctx); err != nil {
		return err
	}
	err := v.runTransaction(ctx, state.Asynchronous, func(tx state.Querier) error {
		return cmp.Or(v.runTrial(ctx, tx, filterRows(v.rows, (*row).isChanged)), errTrialEnded)
	})
	if !errors.Is(err, errTrialEnded) {
		return err
	}
	return g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		if slices.ContainsFunc(v.rows, (*row).needsApproval) {
			if err := g.store.RequireApproval(ctx, tx, t.hold.ID); err != nil {
				return err
			}
		}
		return v.saveOutcomes(ctx, tx)
	})
}

// decideLarge applies or opens the hold of t, which has all its rows, and deletes its last queue entries.
func (g *Gate) decideLarge(
	ctx context.Context, queue *queueSummary, t *transaction, entries []state.QueueEntry,
) error {
	hold, isStored, err := g.store.FindHold(ctx, t.hold.ID)
	if err != nil {
		return err
	}
	approval, err := g.store.ReadApproval(ctx)
	if err != nil {
		return err
	}
	isUndecided := isStored && !hold.IsOpen && !hold.NeedsApproval
	mayFit := isUndecided && hold.LiveRowCount <= approval.CountRemainingRows(time.Now())
	err = g.visitLaterEntries(ctx, queue, entries, func(later state.QueueEntry) error {
		if !mayFit {
			return nil
		}
		return g.deferHeldRows(ctx, t, later)
	})
	if err != nil {
		return err
	}
	var liveRowCount int64
	if mayFit {
		liveRowCount, err = g.applyWithinLimit(ctx, t, entries)
		if !errors.Is(err, errTrialEnded) && !errs.Is[*errs.RowError](err) {
			return err
		}
	}
	err = g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		if err := g.store.OpenHold(ctx, tx, t.hold.ID, liveRowCount); err != nil {
			return err
		}
		return g.deleteEntries(ctx, tx, entries)
	})
	if err == nil && isStored && !hold.IsOpen {
		g.logHold(ctx, hold.ID, max(hold.LiveRowCount, liveRowCount))
	}
	return err
}

// deferHeldRows takes the rows that a later transaction has changed out of the hold of t, and leaves them to the review
// of that transaction.
func (g *Gate) deferHeldRows(ctx context.Context, t *transaction, later state.QueueEntry) error {
	var deferred []state.HeldRow
	err := g.store.VisitHeldRowsByKey(ctx, later.TargetID, later.Keys, func(held state.HeldRow) error {
		if held.HoldID == t.hold.ID {
			held.Old, held.New = nil, nil
			deferred = append(deferred, held)
		}
		return nil
	})
	if err != nil || len(deferred) == 0 {
		return err
	}
	later.Watermark = t.watermark
	later.Keys = xslices.Map(deferred, func(held state.HeldRow) schema.Key { return held.Key })
	return g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		if err := g.store.UpdateHeldRows(ctx, tx, deferred, nil); err != nil {
			return err
		}
		return g.store.Enqueue(ctx, tx, later)
	})
}

// applyWithinLimit writes the hold of t to the mirrors in one transaction, or returns errTrialEnded. It counts the live
// rows again, as pages that each alter none can do so together: one may delete a master row that another replaces.
func (g *Gate) applyWithinLimit(
	ctx context.Context, t *transaction, entries []state.QueueEntry,
) (liveRowCount int64, err error) {
	err = g.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		var previous state.HeldRow
		for {
			v, err := g.loadHeldPage(ctx, t.hold.ID, previous)
			if err != nil {
				return err
			}
			if len(v.rows) == 0 {
				break
			}
			previous = v.rows[len(v.rows)-1].held[0]
			v.watermark = t.watermark
			changed := filterRows(v.rows, (*row).isChanged)
			if err := v.runTrial(ctx, tx, changed); err != nil {
				return err
			}
			liveRowCount += sumLiveRows(changed)
			if err := v.forwardRows(ctx, tx, changed); err != nil {
				return err
			}
		}
		if err := g.useLimit(ctx, tx, liveRowCount); err != nil {
			return err
		}
		if err := g.store.DeleteHold(ctx, tx, t.hold.ID); err != nil {
			return err
		}
		return g.deleteEntries(ctx, tx, entries)
	})
	return liveRowCount, err
}

// useLimit returns errTrialEnded unless liveRowCount more rows may be altered.
func (g *Gate) useLimit(ctx context.Context, tx state.Querier, liveRowCount int64) error {
	return g.store.ModifyApproval(ctx, tx, func(approval *state.Approval) error {
		now := time.Now()
		if liveRowCount > approval.CountRemainingRows(now) {
			return errTrialEnded
		}
		approval.AddUsage(now, liveRowCount)
		return nil
	})
}
