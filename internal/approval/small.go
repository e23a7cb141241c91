package approval

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// maxExtensionCount bounds how often a review takes in later transactions.
const maxExtensionCount = 4

// smallReview decides several transactions at once, and applies or holds each in one database transaction.
type smallReview struct {
	*review
	queue        *queueSummary
	transactions []*transaction
	// entries leave the queue with the decision.
	entries []state.QueueEntry
	// laterEntries stay in it, as some of their rows were read before their commit.
	laterEntries []state.QueueEntry
}

func (g *Gate) reviewSmall(ctx context.Context, queue *queueSummary, transactions []*transaction) error {
	entries, err := g.readEntries(ctx, queue, transactions)
	if err != nil {
		return err
	}
	v := &smallReview{review: g.newReview(), queue: queue, entries: entries}
	v.addTransactions(transactions, entries)
	if err := v.loadAttributedRows(ctx); err != nil {
		return err
	}
	if err := v.decide(ctx); err != nil {
		return err
	}
	for _, t := range v.transactions {
		if t.isNewlyHeld {
			g.logHold(ctx, t.hold.ID, t.hold.LiveRowCount)
		}
	}
	return nil
}

func (v *smallReview) addTransactions(transactions []*transaction, entries []state.QueueEntry) {
	entriesByTransaction := map[int64][]state.QueueEntry{}
	for _, entry := range entries {
		entriesByTransaction[entry.TransactionID] = append(entriesByTransaction[entry.TransactionID], entry)
	}
	for _, t := range transactions {
		for _, entry := range entriesByTransaction[t.id] {
			v.addEntry(entry, t)
		}
	}
	v.transactions = append(v.transactions, transactions...)
}

// loadAttributedRows reads the rows, and accounts for each transaction that can have written their values. The master
// has only a row's latest version, so a small transaction would otherwise carry the values of a later, large one.
func (v *smallReview) loadAttributedRows(ctx context.Context) error {
	for extensionCount := 0; ; extensionCount++ {
		loaded, err := v.loadRows(ctx)
		if err != nil {
			return err
		}
		changed := filterRows(loaded, (*row).isChanged)
		if len(changed) == 0 {
			return nil
		}
		later, err := v.findLaterWriters(ctx, changed)
		if err != nil || len(later) == 0 || extensionCount == maxExtensionCount {
			return err
		}
		// Deferring a row that is written continuously would never apply it.
		if err := v.addLaterWriters(ctx, later); err != nil {
			return err
		}
		for _, r := range changed {
			r.laterTransactionID = nil
		}
	}
}

// findLaterWriters sets the laterTransactionID of each of rows that a transaction outside the review has changed.
// It returns all entries of those transactions, or none unless they can be reviewed now.
func (v *smallReview) findLaterWriters(ctx context.Context, rows []*row) ([]state.QueueEntry, error) {
	isChecked := map[*row]bool{}
	for _, r := range rows {
		isChecked[r] = true
	}
	var entries []state.QueueEntry
	isWriter := map[int64]bool{}
	keyCount := 0
	reviewed := slices.Concat(v.entries, v.laterEntries)
	err := v.gate.visitLaterEntries(ctx, v.queue, reviewed, func(entry state.QueueEntry) error {
		for _, key := range entry.Keys {
			if r := v.rowsByID[rowID{mirrorID: entry.TargetID, key: key}]; isChecked[r] {
				r.laterTransactionID = &entry.TransactionID
				isWriter[entry.TransactionID] = true
			}
		}
		keyCount += len(entry.Keys)
		if keyCount <= v.gate.keyLimit {
			entries = append(entries, entry)
		}
		return nil
	})
	entries = slices.DeleteFunc(entries, func(entry state.QueueEntry) bool { return !isWriter[entry.TransactionID] })
	isBlocked := func(entry state.QueueEntry) bool {
		return v.queue.isBlocked[entry.TargetID] || entry.Input == state.ResyncInput
	}
	if keyCount > v.gate.keyLimit || slices.ContainsFunc(entries, isBlocked) {
		return nil, err
	}
	return entries, err
}

func (v *smallReview) addLaterWriters(ctx context.Context, entries []state.QueueEntry) error {
	slices.SortFunc(entries, func(a, b state.QueueEntry) int { return cmp.Compare(a.ID, b.ID) })
	var transactions []*transaction
	isAdded := map[int64]bool{}
	for _, entry := range entries {
		if !isAdded[entry.TransactionID] {
			isAdded[entry.TransactionID] = true
			transactions = append(transactions, &transaction{id: entry.TransactionID})
		}
	}
	v.addTransactions(transactions, entries)
	v.laterEntries = append(v.laterEntries, entries...)
	return v.gate.loadHolds(ctx, transactions)
}

// decide repeats the trial without the rows that it must not apply, as leaving one out can change what another alters.
func (v *smallReview) decide(ctx context.Context) error {
	isTried := (*row).isChanged
	for {
		err := v.runTransaction(ctx, state.Asynchronous, func(tx state.Querier) error {
			return v.tryRows(ctx, tx, filterRows(v.rows, isTried))
		})
		if !errors.Is(err, errTrialEnded) {
			return err
		}
		isTried = (*row).isApplied
	}
}

// tryRows saves the decision if all of rows may be applied, and otherwise returns errTrialEnded.
func (v *smallReview) tryRows(ctx context.Context, tx state.Querier, rows []*row) error {
	if err := v.runTrial(ctx, tx, rows); err != nil {
		return err
	}
	err := v.gate.store.ModifyApproval(ctx, tx, func(approval *state.Approval) error {
		now := time.Now()
		v.holdExcess(approval.CountRemainingRows(now))
		if len(filterRows(rows, (*row).isApplied)) < len(rows) {
			return errTrialEnded
		}
		approval.AddUsage(now, sumLiveRows(rows))
		return v.addNewHolds(ctx, tx, approval)
	})
	if err != nil {
		return err
	}
	if err := v.forwardRows(ctx, tx, rows); err != nil {
		return err
	}
	if err := v.saveOutcomes(ctx, tx); err != nil {
		return err
	}
	if err := v.gate.store.Enqueue(ctx, tx, v.listDeferredEntries()...); err != nil {
		return err
	}
	return v.gate.deleteEntries(ctx, tx, v.entries)
}

// holdExcess holds each transaction, in commit order, that would alter more rows than the earlier ones have left.
func (v *smallReview) holdExcess(remainingRowCount int64) {
	isCounted := map[*row]bool{}
	for _, t := range v.transactions {
		own := filterRows(t.rows, func(r *row) bool { return r.isChanged() && r.findHold() == nil && !isCounted[r] })
		rowCount := sumLiveRows(own)
		if rowCount > remainingRowCount || slices.ContainsFunc(own, (*row).needsApproval) {
			t.hold = v.gate.newHold(t)
			t.isNewlyHeld = true
			t.hold.IsOpen = true
			t.hold.LiveRowCount = rowCount
			continue
		}
		for _, r := range own {
			isCounted[r] = true
			if !r.isDeferred() {
				remainingRowCount -= r.liveRowCount
			}
		}
	}
}

func (v *smallReview) addNewHolds(ctx context.Context, tx state.Querier, approval *state.Approval) error {
	var holds []state.Hold
	for _, t := range v.transactions {
		if t.isNewlyHeld {
			approval.LastHoldID++
			t.hold.ID = approval.LastHoldID
			holds = append(holds, *t.hold)
		}
	}
	return v.gate.store.AddHolds(ctx, tx, holds)
}

// listDeferredEntries gives each deferred row to its later transaction. It keeps its watermark, so that a caller who
// waits for the earlier one also waits for the row.
func (v *smallReview) listDeferredEntries() []state.QueueEntry {
	type queueID struct {
		mirrorID      string
		transactionID int64
	}
	keysByQueue := map[queueID][]schema.Key{}
	for _, r := range filterRows(v.rows, (*row).isDeferred) {
		id := queueID{mirrorID: r.mirror.ID, transactionID: *r.laterTransactionID}
		keysByQueue[id] = append(keysByQueue[id], r.key)
	}
	var entries []state.QueueEntry
	for id, keys := range keysByQueue {
		entries = append(entries, state.QueueEntry{
			TargetID:      id.mirrorID,
			TransactionID: id.transactionID,
			Watermark:     v.watermark,
			Keys:          keys,
		})
	}
	return entries
}
