package engine

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

// freshness says whether a live table may be corrected from a mirror. A stale mirror would overwrite correct values,
// so it may not while the mirror is possibly behind a master that is reachable.
type freshness struct {
	// generation counts the events that may have left the mirror behind.
	generation atomic.Int64
	// caughtUpGeneration is the generation at which the last successful catch-up began.
	caughtUpGeneration  atomic.Int64
	isMasterUnreachable atomic.Bool
	invalidated         notify.Signal
	// bulkSince is when the mirror's current bulk backlog began. Only its worker uses it.
	bulkSince time.Time
	// timeoutCount doubles the timeout of a catch-up. Only monitorFreshness uses it.
	timeoutCount int
}

func (f *freshness) invalidate() {
	f.generation.Add(1)
	f.invalidated.Notify()
}

func (f *freshness) isUsable() bool {
	return f.caughtUpGeneration.Load() >= f.generation.Load() || f.isMasterUnreachable.Load()
}

// observeQueue invalidates a mirror whose queue has held bulk keys for longer than maxBacklogAge.
func (f *freshness) observeQueue(entries []state.QueueEntry) {
	const maxBacklogAge = 10 * time.Second
	hasBulkKeys := slices.ContainsFunc(entries, func(entry state.QueueEntry) bool {
		return isBulk(entry) && entry.Input != state.ResyncInput
	})
	switch {
	case !hasBulkKeys:
		f.bulkSince = time.Time{}
	case f.bulkSince.IsZero():
		f.bulkSince = time.Now()
	case time.Since(f.bulkSince) > maxBacklogAge && f.isUsable():
		f.bulkSince = time.Now()
		f.invalidate()
	}
}

// hasStaleMirror reports whether the worker must not correct rows now.
func (w *worker) hasStaleMirror() bool {
	if !w.target.Capabilities.IsLive || w.isForwardOnly {
		return false
	}
	return slices.ContainsFunc(w.target.Dependencies, func(mirror *plan.Target) bool {
		return !w.runner.workers[mirror].freshness.isUsable()
	})
}

// monitorFreshness catches a mirror up after each invalidation, however long that takes.
func (w *worker) monitorFreshness(ctx context.Context) error {
	const retryInterval = time.Second
	f := &w.freshness
	for {
		generation := f.generation.Load()
		if f.caughtUpGeneration.Load() >= generation {
			if err := waitForChannel(ctx, f.invalidated); err != nil {
				return err
			}
			continue
		}
		err := w.catchUpWithMaster(ctx)
		if err == nil {
			f.caughtUpGeneration.Store(generation)
			continue
		}
		if errs.IsFatal(err) {
			return err
		}
		// The reader or the mirror's worker reports the failure.
		if err := retry.Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
}

func (w *worker) catchUpWithMaster(ctx context.Context) error {
	if err := w.probeMaster(ctx); err != nil {
		return err
	}
	// The timeout only leads back to the probe, in case the master has become unreachable.
	const probeInterval = 10 * time.Second
	catchUpCtx, cancel := context.WithTimeout(ctx, probeInterval<<w.freshness.timeoutCount)
	defer cancel()
	const noRetries = 0
	err := w.runner.catchUpOnce(catchUpCtx, []*plan.Target{w.target}, noRetries)
	if catchUpCtx.Err() != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "corrections wait until a mirror has caught up with its master",
			"mirror", w.target.Name)
		// Each attempt waits for a new poll, which may take longer than the timeout.
		if w.runner.findReader(w.target.Server).isPolled() {
			w.freshness.timeoutCount++
		}
	}
	return err
}

func (w *worker) probeMaster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connect.Timeout)
	defer cancel()
	err := probeServer(ctx, w.runner.findReader(w.target.Server).source)
	isUnreachable := errs.Is[*errs.UnreachableError](err) || ctx.Err() != nil
	w.freshness.isMasterUnreachable.Store(isUnreachable)
	return err
}
