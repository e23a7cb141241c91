package engine

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"

	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

const (
	initialRejectedBackoff = 2 * time.Second
	maxRejectedBackoff     = time.Minute
	// retryDelayPerRow keeps the retries of many rows to a small fraction of the worker's time.
	retryDelayPerRow = 20 * time.Millisecond
)

// rejectedSchedule times the retries of rejected rows, whose reason can disappear with no change to the row.
// Only the worker's goroutine uses it. The zero value means that no row is rejected.
type rejectedSchedule struct {
	nextRetry time.Time
	backoff   backoff.BackOff
}

// start does nothing if retries are scheduled already.
func (s *rejectedSchedule) start(rowCount int) {
	if s.backoff == nil {
		s.backoff = retry.NewBackoff(initialRejectedBackoff, maxRejectedBackoff)
		s.scheduleNext(rowCount)
	}
}

func (s *rejectedSchedule) scheduleNext(rowCount int) {
	delay := s.backoff.NextBackOff() + time.Duration(rowCount)*retryDelayPerRow
	s.nextRetry = time.Now().Add(delay)
}

func (s *rejectedSchedule) isDue() bool {
	return s.backoff != nil && !time.Now().Before(s.nextRetry)
}

// recordRetry stops the schedule if no row was left to retry.
func (s *rejectedSchedule) recordRetry(rowCount int) {
	if rowCount == 0 {
		*s = rejectedSchedule{}
		return
	}
	s.scheduleNext(rowCount)
}

func (w *worker) enqueueDueRetries(ctx context.Context) error {
	if w.rejectedSchedule.isDue() {
		rowCount, err := w.enqueueRejectedRows(ctx, w.runner.newWatermark())
		if err != nil {
			return err
		}
		w.rejectedSchedule.recordRetry(rowCount)
	}
	if w.conflictSchedule.getDelay() > 0 {
		return nil
	}
	_, err := w.enqueueConflicts(ctx)
	return err
}

// enqueueRejectedRows queues the key of every rejected row, with bulk priority.
func (w *worker) enqueueRejectedRows(ctx context.Context, watermark state.Watermark) (rowCount int, err error) {
	keys := target.KeyCollector{Emit: w.newEmitter(ctx, watermark)}
	err = w.store.VisitRejectedRows(ctx, w.target.ID, func(row schema.RejectedRow) error {
		keys.Add(row.Key)
		rowCount++
		return nil
	})
	return rowCount, errors.Join(err, keys.Flush())
}

// RetryRejectedRows queues the rejected rows of targets.
func (r *Runner) RetryRejectedRows(ctx context.Context, targets ...*plan.Target) error {
	for _, t := range targets {
		if _, err := r.workers[t].enqueueRejectedRows(ctx, r.newWatermark()); err != nil {
			return err
		}
	}
	return nil
}
