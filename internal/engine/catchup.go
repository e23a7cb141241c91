package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Converge is CatchUp, followed by retries of conflicting rows and a refresh that makes every write visible.
func (r *Runner) Converge(ctx context.Context, targets []*plan.Target) error {
	targets = r.Graph.ListUpstream(targets...)
	for _, t := range targets {
		if !isClosed(r.workers[t].backfilled) {
			return errs.NewProblem(r.Scope.Name, "Run onesource backfill.", "the backfill of %s is not complete", t)
		}
	}
	if err := r.CatchUp(ctx, targets); err != nil {
		return err
	}
	if err := r.resolveConflicts(ctx, targets); err != nil {
		return err
	}
	for _, t := range targets {
		if refresher, ok := t.Writer.(target.Refresher); ok {
			if err := refresher.Refresh(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolveConflicts retries until the number of conflicts stops changing, as each round can free a value for the next.
func (r *Runner) resolveConflicts(ctx context.Context, targets []*plan.Target) error {
	previousCount := 0
	for {
		conflictCount := 0
		for _, t := range targets {
			rowCount, err := r.workers[t].enqueueConflicts(ctx)
			if err != nil {
				return err
			}
			conflictCount += rowCount
		}
		if err := r.waitForQueues(ctx, targets); err != nil {
			return err
		}
		if conflictCount == previousCount {
			return nil
		}
		previousCount = conflictCount
	}
}

// CatchUp returns once every change that was committed before the call is in targets.
// A correction is itself a change, so it takes one more round for each corrected table that other targets read.
func (r *Runner) CatchUp(ctx context.Context, targets []*plan.Target) error {
	correctors := r.Graph.ListCorrectors(targets)
	involved := r.Graph.ListUpstream(slices.Concat(targets, correctors)...)
	correctedCount := &r.runtime.CorrectedCount
	for round := 0; round <= len(correctors); round++ {
		countBefore := correctedCount.Load()
		if err := r.catchUpOnce(ctx, involved, retryTimeout); err != nil {
			return err
		}
		if round > 0 && correctedCount.Load() == countBefore {
			break
		}
	}
	return nil
}

// catchUpOnce retries a transient failure of a source for timeout.
func (r *Runner) catchUpOnce(ctx context.Context, targets []*plan.Target, timeout time.Duration) error {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t *plan.Target) bool { return r.workers[t] == nil })
	startTime := time.Now()
	err := retry.UntilTimeout(ctx, timeout, func() error {
		for _, reader := range r.readers {
			if !reader.source.FeedsAny(targets) {
				continue
			}
			if err := reader.waitUntilCurrentFor(ctx, targets); err != nil {
				return err
			}
		}
		return r.CheckFingerprints(ctx, targets)
	})
	if errors.Is(err, errs.ErrReplan) {
		r.cancel(err)
	}
	if err != nil {
		return err
	}
	if err := r.waitForQueues(ctx, targets); err != nil {
		return err
	}
	getMonitor(r.ctx).recordCaughtUp(r, targets, startTime)
	return nil
}

// Drain applies the business database's committed changes to targets, and waits for nothing else.
// It is short enough to run while a table is locked.
func (r *Runner) Drain(ctx context.Context, targets ...*plan.Target) error {
	if err := r.findReader(r.Scope.Name).waitUntilCurrent(ctx); err != nil {
		return err
	}
	return r.waitForQueues(ctx, targets)
}

// waitUntilCurrent returns once every change that was committed before the call is queued.
func (r *reader) waitUntilCurrent(ctx context.Context) error {
	return r.waitForOffset(ctx, r.source.Changes.ReadCurrentOffset)
}

// waitForOffset returns once every change before the result of readOffset is queued.
func (r *reader) waitForOffset(ctx context.Context, readOffset func(context.Context) (uint64, error)) error {
	const largeBacklogBytes = 16 << 20
	offset, err := readOffset(ctx)
	if err != nil {
		return err
	}
	r.requestedOffset.Store(max(offset, r.requestedOffset.Load()))
	r.flushRequested.Notify()
	maxInterval := 2 * time.Millisecond
	if offset > r.queuedOffset.Load()+largeBacklogBytes {
		maxInterval = 25 * time.Millisecond
	}
	nextInspection := time.Now().Add(retryTimeout)
	for {
		if time.Now().After(nextInspection) {
			nextInspection = time.Now().Add(retryTimeout)
			if err := r.checkNotWithheld(ctx); err != nil {
				return err
			}
		}
		if err := r.retries.getPersistentError(); err != nil || r.queuedOffset.Load() >= offset {
			return err
		}
		select {
		case <-r.queueAdvanced:
		case <-time.After(maxInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// waitForQueues waits until targets have no queue entry whose watermark is older than the call.
func (r *Runner) waitForQueues(ctx context.Context, targets []*plan.Target) error {
	const logInterval = 5 * time.Second
	const maxPollInterval = 50 * time.Millisecond
	watermark := r.newWatermark()
	startTime := time.Now()
	lastLogTime := startTime
	for {
		pending, keyCount, err := r.findPendingTarget(ctx, targets, watermark)
		if err != nil || pending == nil {
			return err
		}
		if time.Since(lastLogTime) > logInterval {
			slog.InfoContext(ctx, "catching up", "target", pending.String(), "queued", keyCount)
			lastLogTime = time.Now()
		}
		// Polling adds at most a twentieth to the wait, which matters while a table is locked.
		interval := min(time.Millisecond+time.Since(startTime)/20, maxPollInterval)
		if err := retry.Sleep(ctx, interval); err != nil {
			return fmt.Errorf("%s had not caught up: %w", pending, err)
		}
	}
}

// findPendingTarget returns nil if all targets have passed watermark.
func (r *Runner) findPendingTarget(
	ctx context.Context, targets []*plan.Target, watermark state.Watermark,
) (pending *plan.Target, keyCount int64, err error) {
	backlogs, err := r.Store.ListBacklogs(ctx)
	if err != nil {
		return nil, 0, err
	}
	keyCounts := map[string]int64{}
	for _, backlog := range backlogs {
		if backlog.Oldest.Sequence < watermark.Sequence {
			keyCounts[backlog.TargetID] = backlog.KeyCount
		}
	}
	var failures []error
	for _, t := range targets {
		worker := r.workers[t]
		_, hasBacklog := keyCounts[t.ID]
		if !hasBacklog && isClosed(worker.schemaSynced) {
			continue
		}
		pending = t
		keyCount = keyCounts[t.ID]
		failures = append(failures, worker.retries.getPersistentError(), worker.resyncRetries.getPersistentError())
	}
	return pending, keyCount, errors.Join(failures...)
}
