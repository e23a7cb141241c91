package approval

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"onesource/internal/state"
)

// errQueueChanged ends a review whose transactions have gained keys, or whose mirrors a full resync, since it began.
var errQueueChanged = errors.New("the queue has changed during the review")

// transaction is one source transaction. That with the id zero has all the keys whose transaction is unknown, so the
// differences of a full resync count as one change.
type transaction struct {
	id int64
	// parts has an element for each mirror whose queue has keys of the transaction.
	parts    []state.QueuedTransaction
	keyCount int
	// watermark is the oldest among the entries that have been read.
	watermark state.Watermark
	rows      []*row
	// hold is nil unless the transaction is held. Its ID is zero until it is stored.
	hold *state.Hold
	// isNewlyHeld is set if the current review has made hold.
	isNewlyHeld bool
}

func (t *transaction) observeWatermark(watermark state.Watermark) {
	if t.watermark.Sequence == 0 || watermark.Sequence < t.watermark.Sequence {
		t.watermark = watermark
	}
}

// queueSummary is the queues of a gate's backfilled mirrors at one time.
type queueSummary struct {
	mirrorIDs []string
	// transactions has the oldest first.
	transactions    []*transaction
	resyncMirrorIDs []string
	// isBlocked holds the ids of the mirrors that must not change. Before a full resync has ended, a row may have
	// values of any transaction that the change stream lost.
	isBlocked map[string]bool
}

func (q *queueSummary) isReviewable(t *transaction) bool {
	return !slices.ContainsFunc(t.parts, func(part state.QueuedTransaction) bool { return q.isBlocked[part.TargetID] })
}

func (g *Gate) readQueue(ctx context.Context) (*queueSummary, error) {
	queue := &queueSummary{isBlocked: map[string]bool{}}
	for _, id := range slices.Sorted(maps.Keys(g.mirrors)) {
		if worker := g.mirrors[id].Worker; worker.IsBackfilled() {
			queue.mirrorIDs = append(queue.mirrorIDs, id)
			queue.isBlocked[id] = !worker.IsWritable()
		}
	}
	parts, err := g.store.ListQueuedTransactions(ctx, queue.mirrorIDs)
	if err != nil {
		return nil, err
	}
	transactionsByID := map[int64]*transaction{}
	for _, part := range parts {
		t := transactionsByID[part.ID]
		if t == nil {
			t = &transaction{id: part.ID}
			transactionsByID[part.ID] = t
			queue.transactions = append(queue.transactions, t)
		}
		t.parts = append(t.parts, part)
		t.keyCount += part.KeyCount
		if part.HasResync {
			queue.resyncMirrorIDs = append(queue.resyncMirrorIDs, part.TargetID)
			queue.isBlocked[part.TargetID] = true
		}
	}
	return queue, nil
}

// readEntries returns the entries of transactions that the summary has counted.
func (g *Gate) readEntries(
	ctx context.Context, queue *queueSummary, transactions []*transaction,
) ([]state.QueueEntry, error) {
	isRequested := map[int64]bool{}
	var lastID int64
	for _, t := range transactions {
		isRequested[t.id] = true
		for _, part := range t.parts {
			lastID = max(lastID, part.LastEntryID)
		}
	}
	var entries []state.QueueEntry
	err := g.store.VisitQueueEntries(ctx, queue.mirrorIDs, 0, lastID, func(entry state.QueueEntry) error {
		if isRequested[entry.TransactionID] && entry.Input != state.ResyncInput {
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// visitLaterEntries visits every entry but reviewed, once the queues have all the transactions whose values can have
// been read so far. It returns errQueueChanged if reviewed lacks a part of a transaction, or of a full resync.
func (g *Gate) visitLaterEntries(
	ctx context.Context, queue *queueSummary, reviewed []state.QueueEntry, visit func(state.QueueEntry) error,
) error {
	if err := g.waitUntilQueued(ctx); err != nil {
		return err
	}
	isReviewed := map[int64]bool{}
	hasTransaction := map[int64]bool{}
	hasMirror := map[string]bool{}
	for _, entry := range reviewed {
		isReviewed[entry.ID] = true
		hasTransaction[entry.TransactionID] = true
		hasMirror[entry.TargetID] = true
	}
	return g.store.VisitQueueEntries(ctx, queue.mirrorIDs, 0, math.MaxInt64, func(entry state.QueueEntry) error {
		switch {
		case isReviewed[entry.ID]:
			return nil
		case hasTransaction[entry.TransactionID], entry.Input == state.ResyncInput && hasMirror[entry.TargetID]:
			return errQueueChanged
		}
		return visit(entry)
	})
}

func (g *Gate) deleteEntries(ctx context.Context, tx state.Querier, entries []state.QueueEntry) error {
	entriesByTarget := map[string][]state.QueueEntry{}
	for _, entry := range entries {
		entriesByTarget[entry.TargetID] = append(entriesByTarget[entry.TargetID], entry)
	}
	for _, group := range entriesByTarget {
		if err := g.store.DeleteQueueEntries(ctx, tx, group); err != nil {
			return err
		}
	}
	return nil
}
