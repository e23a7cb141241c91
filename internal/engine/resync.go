package engine

import (
	"cmp"
	"context"
	"time"

	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// HasBegunResync reports whether this runner has begun a full resync of t.
func (r *Runner) HasBegunResync(t *plan.Target) bool {
	return r.workers[t].hasBegunResync.Load()
}

// ScanTarget is the target's Scan. If that counts the matches with masters, it stores and returns those counts.
func (r *Runner) ScanTarget(
	ctx context.Context, t *plan.Target, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	return r.scanTarget(source.WithoutTracking(ctx), t, limits, emit)
}

func (r *Runner) scanTarget(
	ctx context.Context, t *plan.Target, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	scanner, ok := t.Writer.(target.CoverageScanner)
	if !ok {
		return nil, t.Writer.Scan(ctx, limits, emit)
	}
	startTime := time.Now()
	coverage, err := scanner.ScanWithCoverage(ctx, limits, emit)
	if err != nil || coverage == nil {
		return nil, err
	}
	return coverage, r.Store.SaveCoverage(ctx, t.Pipeline.State.ID, startTime, coverage)
}

// startResync runs the full resync that entries request, unless wasResyncing. That must be read before entries:
// a resync that ends in between has deleted the entries that would restart it.
func (w *worker) startResync(entries []state.QueueEntry, wasResyncing bool) {
	if len(entries) > 0 && !wasResyncing {
		w.isResyncing.Store(true)
		w.tasks.Go(func(ctx context.Context) error { return w.runResync(ctx, entries) })
	}
}

// runResync compares every row of the target. It only queues keys, so it can run beside the worker's batches.
func (w *worker) runResync(ctx context.Context, entries []state.QueueEntry) error {
	w.hasBegunResync.Store(true)
	err := w.resyncRetries.retry(ctx, func() error { return w.attemptResync(ctx, entries) })
	w.resyncRetries.saveSuccess(ctx)
	w.isResyncing.Store(false)
	w.runner.wakeWorkers(w.target.Followers...)
	w.wakeup.Notify()
	return err
}

func (w *worker) attemptResync(ctx context.Context, entries []state.QueueEntry) error {
	if err := w.acquireResyncPermit(ctx); err != nil {
		return err
	}
	defer w.limits.resyncs.Release(1)

	watermark := findOldestWatermark(entries)
	for _, entry := range entries {
		watermark.Reason = cmp.Or(watermark.Reason, entry.Watermark.Reason)
	}
	if _, err := w.enqueueRejectedRows(ctx, watermark); err != nil {
		return err
	}
	// The keys that differ are throttled when they are applied, so the scan is not.
	limits := w.runner.newLimits(w.target)
	limits.Throttle = func(ctx context.Context, _ int) error { return ctx.Err() }
	if _, err := w.runner.scanTarget(ctx, w.target, limits, w.newEmitter(ctx, watermark)); err != nil {
		return err
	}
	return w.store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, follower := range w.target.Followers {
			if err := w.store.Enqueue(ctx, tx, state.NewResyncEntry(follower.ID, watermark)); err != nil {
				return err
			}
		}
		return w.store.DeleteQueueEntries(ctx, tx, entries)
	})
}

// acquireResyncPermit also waits for the older writers of the target's sources. A long wait holds no permit, so it
// delays no other resync. A short one does, which bounds the connections when many targets start together.
func (w *worker) acquireResyncPermit(ctx context.Context) error {
	const shortWait = time.Second
	if err := w.limits.resyncs.Acquire(ctx, 1); err != nil {
		return err
	}
	shortCtx, cancel := context.WithTimeout(ctx, shortWait)
	defer cancel()
	if w.waitForWriters(shortCtx) == nil {
		return nil
	}
	w.limits.resyncs.Release(1)
	if err := w.waitForWriters(ctx); err != nil {
		return err
	}
	return w.limits.resyncs.Acquire(ctx, 1)
}

func (w *worker) waitForWriters(ctx context.Context) error {
	for _, reader := range w.runner.readers {
		if err := reader.waitForWriters(ctx, []*plan.Target{w.target}); err != nil {
			return err
		}
	}
	return nil
}
