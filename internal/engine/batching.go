package engine

import (
	"context"
	"time"

	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/state"
)

// chooseLinger returns how long a batch may grow. A master's changes are few, and their latency matters.
// The application's are many, and the higher their rate, the more a large batch saves.
func (r *reader) chooseLinger() time.Duration {
	const (
		masterLinger     = 2 * time.Millisecond
		minLinger        = 15 * time.Millisecond
		maxLinger        = 500 * time.Millisecond
		lowRate          = 1000
		lingerPerTxnRate = 60 * time.Microsecond
	)
	if r.source.DB != r.runner.Scope.Name {
		return masterLinger
	}
	linger := time.Duration(r.transactionsPerSecond-lowRate) * lingerPerTxnRate
	return min(max(linger, minLinger), maxLinger)
}

// waitForBatch returns true when the buffer should be queued, and false once ctx has ended.
func (r *reader) waitForBatch(ctx context.Context, buffer *source.Buffer) bool {
	select {
	case <-ctx.Done():
		return false
	case <-buffer.NonEmpty:
	}
	lingerExpired := time.After(r.chooseLinger())
	for {
		if r.hasWaiter() {
			buffer.RequestFlushAt(r.requestedOffset.Load())
		}
		select {
		case <-r.flushRequested:
			continue
		case <-ctx.Done():
		case <-buffer.FlushDue:
		case <-lingerExpired:
		}
		return ctx.Err() == nil
	}
}

func (r *reader) hasWaiter() bool {
	return r.requestedOffset.Load() > r.queuedOffset.Load()
}

// needsCheckpoint is false for most batches without changes. Saving a checkpoint itself writes WAL or binlog,
// so an idle job would otherwise never stop writing.
func (r *reader) needsCheckpoint(batch *source.Batch, checkpoint source.Position) bool {
	const minIdleBytes = 32 << 10
	const minIdleInterval = 250 * time.Millisecond
	if !batch.OldestCommit.IsZero() || batch.HasCommit || batch.AwaitsAcknowledgement {
		return true
	}
	if batch.End.Offset < checkpoint.Offset+minIdleBytes {
		return false
	}
	return time.Since(r.lastCheckpointTime) >= minIdleInterval || r.hasWaiter()
}

// queueBatch queues a batch only once queries can see its transactions,
// and acknowledges it only once it is durably queued.
func (r *reader) queueBatch(ctx context.Context, buffer *source.Buffer, checkpoint *source.Position) error {
	deliveredAt := time.Now()
	batch := buffer.TakeBatch()
	r.measureRate(batch)
	if !r.needsCheckpoint(batch, *checkpoint) {
		r.markQueued(batch, deliveredAt)
		return nil
	}
	save := func(ctx context.Context) error { return r.saveBatch(ctx, batch) }
	if err := r.batchTimeout.run(ctx, r.describeOperation, save); err != nil {
		return err
	}
	*checkpoint = batch.End
	r.lastCheckpointTime = time.Now()
	buffer.Acknowledged.Store(batch.End.Offset)
	r.markQueued(batch, deliveredAt)
	for i, feed := range r.source.Feeds {
		if batch.NeedsResync[i] || len(batch.Keys[i]) > 0 || len(batch.BulkKeys[i]) > 0 {
			r.runner.wakeWorkers(feed.Target)
			r.hasQueuedChanges.Store(true)
		}
	}
	for _, transaction := range batch.Transactions {
		r.runner.wakeWorkers(r.source.Feeds[transaction.WatchIndex].Target)
		r.hasQueuedChanges.Store(true)
	}
	return nil
}

func (r *reader) markQueued(batch *source.Batch, deliveredAt time.Time) {
	r.queuedOffset.Store(batch.End.Offset)
	r.deliveredAt.Store(&deliveredAt)
	r.queueAdvanced.Notify()
}

// saveBatch commits the keys of batch together with its end position.
func (r *reader) saveBatch(ctx context.Context, batch *source.Batch) error {
	r.activity.begin(waitingForVisibility)
	if err := r.source.Changes.WaitUntilVisible(ctx, batch); err != nil {
		return err
	}
	r.activity.begin(queueing)
	commitTime := batch.OldestCommit
	if commitTime.IsZero() {
		commitTime = time.Now()
	}
	store := r.runner.Store
	entries := buildQueueEntries(r.source.Feeds, batch, store.NewWatermark(commitTime))
	return store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		if err := store.Enqueue(ctx, tx, entries...); err != nil {
			return err
		}
		return store.SavePosition(ctx, tx, r.source.DB, batch.End, commitTime)
	})
}

func (r *reader) measureRate(batch *source.Batch) {
	const minInterval = 25 * time.Millisecond
	interval := max(time.Since(r.lastBatchTime), minInterval)
	r.transactionsPerSecond = float64(len(batch.TransactionIDs)) / interval.Seconds()
	r.lastBatchTime = time.Now()
}

// buildQueueEntries may return entries without keys, which the store skips unless they are resyncs.
func buildQueueEntries(feeds []plan.Feed, batch *source.Batch, watermark state.Watermark) []state.QueueEntry {
	var entries []state.QueueEntry
	for i, feed := range feeds {
		entry := state.QueueEntry{TargetID: feed.Target.ID, Watermark: watermark, Input: feed.Input}
		entry.Keys = batch.Keys[i]
		entries = append(entries, entry)

		entry.Priority = state.BulkPriority
		entry.Keys = batch.BulkKeys[i]
		entries = append(entries, entry)

		if batch.NeedsResync[i] {
			entries = append(entries, state.NewResyncEntry(feed.Target.ID, watermark))
		}
	}
	for _, transaction := range batch.Transactions {
		entries = append(entries, state.QueueEntry{
			TargetID:      feeds[transaction.WatchIndex].Target.ID,
			Priority:      state.Priority(len(transaction.Keys) > source.MaxHighPriorityKeys),
			Watermark:     watermark,
			Keys:          transaction.Keys,
			TransactionID: int64(transaction.TransactionID),
		})
	}
	return entries
}
