package engine

import (
	"context"
	"time"

	"onesource/internal/source"
)

// stepResult decides how long a worker waits before its next step.
type stepResult int

const (
	// stepIdle means that the queue was empty.
	stepIdle stepResult = iota
	stepAdvanced
	// stepBlocked means that every row of the batch was locked.
	stepBlocked
	// stepYielded means that bulk work waits for the reader.
	stepYielded
	// stepAwaitsMirror means that corrections wait for a mirror.
	stepAwaitsMirror
	// stepAwaitsResync means that a gate waits for a full resync, or for a mirror that must not change.
	stepAwaitsResync
)

const (
	initialLockBackoff = 5 * time.Millisecond
	maxLockBackoff     = 640 * time.Millisecond
	idlePollInterval   = 5 * time.Second
	gatePollInterval   = 250 * time.Millisecond
	yieldInterval      = 20 * time.Millisecond
)

// merge combines the results of two parts of a step. A step has advanced if any part has.
func (r stepResult) merge(next stepResult) stepResult {
	if r == stepAdvanced {
		return r
	}
	return next
}

func (w *worker) waitForNextStep(ctx context.Context, last stepResult) error {
	w.activity.begin(waitingForWork)
	var timeout time.Duration
	switch last {
	case stepAdvanced:
		w.lockBackoff.Reset()
		return nil
	case stepBlocked:
		w.activity.recordLockedRows(1)
		timeout = w.lockBackoff.NextBackOff()
	case stepYielded:
		timeout = yieldInterval
	case stepAwaitsMirror:
		w.activity.begin(waitingForMirror)
		timeout = yieldInterval
	case stepAwaitsResync:
		timeout = gatePollInterval
	case stepIdle:
		timeout = min(idlePollInterval, w.conflictSchedule.getDelay())
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-w.wakeup:
	case <-time.After(timeout):
	}
	return nil
}

// mustYieldToReader is backpressure on bulk writes. One server process decodes them all, and the application's changes
// wait behind them. A reader that is still behind after maxYield has another problem, and is not waited for.
func (w *worker) mustYieldToReader(ctx context.Context) bool {
	const maxUnreadBytes = 32 << 20
	const maxYield = 2 * time.Second
	if !w.target.Capabilities.CommitsWithState || w.target.Capabilities.IsMirror {
		return false
	}
	reader := w.runner.findReader(w.runner.Scope.Name)
	position := source.Position{Offset: reader.queuedOffset.Load()}
	retention, err := reader.source.Changes.MeasureRetention(ctx, position)
	// The reader itself reports an unusable slot.
	if err != nil || retention.UnreadBytes <= maxUnreadBytes {
		w.yieldingSince = time.Time{}
		return false
	}
	if w.yieldingSince.IsZero() {
		w.yieldingSince = time.Now()
	}
	return time.Since(w.yieldingSince) < maxYield
}
