package engine

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// applyEntries applies queue entries of one priority. Small changes get a batch of their own while others are being
// deferred, as a target need not take a batch's keys in order.
func (w *worker) applyEntries(
	ctx context.Context, entries []state.QueueEntry, limits target.Limits,
) (stepResult, error) {
	if isBulk(entries[0]) || !w.batchSizer.isCongested {
		return w.applyBatch(ctx, entries, limits)
	}
	small, others := splitBySize(entries)
	if len(small) == 0 || len(collectKeys(others)) == 0 {
		return w.applyBatch(ctx, entries, limits)
	}
	smallResult, err := w.applyBatch(ctx, small, limits)
	if err != nil {
		return stepIdle, err
	}
	result, err := w.applyBatch(ctx, others, limits)
	return smallResult.merge(result), err
}

// applyBatch applies entries for about one time slice. They leave the queue only in the transaction that queues
// their remaining keys and their follow-on work.
func (w *worker) applyBatch(ctx context.Context, peeked []state.QueueEntry, limits target.Limits) (stepResult, error) {
	entries, followOn, bulkKeyCount := limitBulkKeys(peeked, limits.ClampRows(w.batchSizer.getBulkKeyLimit()))
	keys := collectKeys(entries)
	if bulkKeyCount > 0 {
		if err := limits.Throttle(ctx, w.batchSizer.takeThrottledCount(bulkKeyCount)); err != nil {
			return stepIdle, err
		}
	}
	deadline := chooseDeadline(len(keys))
	rejected, err := w.store.FindRejectedRows(ctx, w.target.ID, keys)
	if err != nil {
		return stepIdle, err
	}
	watermark := findOldestWatermark(entries)
	forward := func(tx state.Querier, values []schema.Key) error {
		return w.ForwardValues(ctx, tx, values, watermark, peeked[0].Priority)
	}
	batch := target.Batch{Keys: keys, Rejected: rejected, Forward: forward, Watermark: watermark, Deadline: deadline}
	result, err := w.applyTracked(ctx, batch)
	// Tracking may begin at any time up to the commit below, and a failed batch may have been applied in part.
	defer w.tracker.markApplied(keys)
	if err != nil {
		return stepIdle, err
	}
	w.activity.recordLockedRows(len(result.LockedKeys))
	runtime := w.runner.Scope.Runtime
	runtime.AppliedCount.Add(int64(countAppliedKeys(len(keys), result)))
	runtime.CorrectedCount.Add(int64(result.CorrectedCount))

	cleared, added := diffRejectedRows(rejected, result)
	if len(added) > 0 {
		w.rejectedSchedule.start(len(added))
	}
	w.conflictSchedule.recordRejected(result.Rejected)
	if len(keys) > len(rejected) || len(cleared) > 0 {
		w.conflictSchedule.recordProgress()
	}

	followOn = append(followOn, requeueKeys(entries, result.LockedKeys)...)
	followOn = append(followOn, w.batchSizer.requeueDeferred(entries, len(keys), result)...)
	for _, follower := range w.target.Followers {
		for _, entry := range removeKeys(entries, result.DeferredKeys) {
			entry.TargetID = follower.ID
			followOn = append(followOn, entry)
		}
	}
	err = w.store.RunFenced(ctx, chooseDurability(w.target.Followers...), func(tx state.Querier) error {
		if err := w.store.UpdateRejectedRows(ctx, tx, w.target.ID, cleared, added); err != nil {
			return err
		}
		if err := w.store.Enqueue(ctx, tx, followOn...); err != nil {
			return err
		}
		// A caller that sees the queue empty must also see these keys as applied.
		w.tracker.markApplied(keys)
		return w.store.DeleteQueueEntries(ctx, tx, peeked)
	})
	w.runner.wakeWorkers(w.target.Followers...)
	if len(result.LockedKeys) >= len(keys) {
		return stepBlocked, err
	}
	return stepAdvanced, err
}

// chooseDurability returns the durability of a commit that queues work for targets. A target on another server
// must not apply work that a crash of the state database could undo.
func chooseDurability(targets ...*plan.Target) state.Durability {
	for _, t := range targets {
		if !t.Capabilities.CommitsWithState {
			return state.Durable
		}
	}
	return state.Asynchronous
}

// ForwardValues queues a mirror's match values for each target that reads the mirror.
func (w *worker) ForwardValues(
	ctx context.Context, tx state.Querier, values []schema.Key, watermark state.Watermark, priority state.Priority,
) error {
	watermark.Reason = state.ReasonMasterChange
	var entries []state.QueueEntry
	for _, feed := range w.target.Forwards {
		entries = append(entries, state.QueueEntry{
			TargetID:  feed.Target.ID,
			Input:     feed.Input,
			Watermark: watermark,
			Priority:  priority,
			Keys:      values,
		})
	}
	return w.store.Enqueue(ctx, tx, entries...)
}

// applyInParallel puts each key in one partition, so no row has two writers.
func (w *worker) applyInParallel(ctx context.Context, batch target.Batch) (target.ApplyResult, error) {
	// Rows differ in cost, so a large batch has more partitions than goroutines.
	const minPartitionKeys, maxPartitionKeys = 2000, 5000
	if w.isForwardOnly {
		return target.ApplyResult{}, nil
	}
	defer w.runner.wakeFeeds(w.target.Forwards)
	parallelism := min(w.runner.Scope.Runtime.Workers, len(batch.Keys)/minPartitionKeys)
	if parallelism <= 1 || !w.target.Capabilities.AllowsParallelWrites || len(batch.Rejected) > 0 {
		return w.target.Writer.Apply(ctx, batch)
	}
	// Adjacent keys tend to share pages, so sorting reduces contention between partitions.
	slices.SortFunc(batch.Keys, schema.Key.Compare)
	partitionSize := min((len(batch.Keys)+parallelism-1)/parallelism, maxPartitionKeys)

	var total target.ApplyResult
	var totalMutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, keys := range slices.Collect(slices.Chunk(batch.Keys, partitionSize)) {
		group.Go(func() (err error) {
			result := target.ApplyResult{DeferredKeys: keys}
			if i < parallelism || !batch.Deadline.IsExpired() {
				partition := batch
				partition.Keys = keys
				result, err = w.target.Writer.Apply(ctx, partition)
			}
			totalMutex.Lock()
			defer totalMutex.Unlock()
			total.Merge(result)
			return err
		})
	}
	err := group.Wait()
	return total, err
}

// diffRejectedRows returns the changes to the stored rejected rows. A row whose reason has changed is in both
// results. A row that was locked or deferred keeps its record.
func diffRejectedRows(
	stored state.RejectedRows, result target.ApplyResult,
) (cleared []schema.Key, added []schema.RejectedRow) {
	isKept := map[schema.Key]bool{}
	for _, key := range slices.Concat(result.LockedKeys, result.DeferredKeys) {
		isKept[key] = true
	}
	for _, row := range result.Rejected {
		isUnchanged := stored[row.Key] == row
		isKept[row.Key] = isUnchanged
		if !isUnchanged {
			added = append(added, row)
		}
	}
	for key := range stored {
		if !isKept[key] {
			cleared = append(cleared, key)
		}
	}
	return cleared, added
}
