package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"onesource/internal/errs"
	"onesource/internal/health"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/source"
	"onesource/internal/state"
)

const (
	fingerprintCheckInterval = time.Second
	// readerTimeout bounds the first attempt to queue a batch, or to read the schema fingerprints.
	readerTimeout = time.Minute
)

// reader moves the changed keys of one source into the queues. It never reads or writes a user's table,
// so no slow target makes the server retain WAL or binlog.
type reader struct {
	source  *plan.Source
	runner  *Runner
	retries *RetryState
	// poller is source.Changes if the database is polled, and otherwise nil.
	poller source.Poller

	// queuedOffset is the stream offset before which every change is queued.
	queuedOffset atomic.Uint64
	// requestedOffset is the highest offset that a caller has waited for. flushRequested is notified with it.
	requestedOffset atomic.Uint64
	flushRequested  notify.Signal
	// queueAdvanced is notified when queuedOffset is set. It saves one waiter the rest of its poll interval.
	queueAdvanced notify.Signal

	activity activity
	// deliveredAt is when the last batch that is now queued was taken from the stream. Keepalives make batches too.
	deliveredAt atomic.Pointer[time.Time]
	// hasQueuedChanges is cleared by the monitor.
	hasQueuedChanges atomic.Bool
	// fingerprintTimeout belongs to the goroutine that checks the schema fingerprints.
	fingerprintTimeout attemptTimeout

	// Only the goroutine that queues batches uses these.
	batchTimeout          attemptTimeout
	lastBatchTime         time.Time
	lastCheckpointTime    time.Time
	transactionsPerSecond float64

	attachMutex sync.Mutex
	position    source.Position
	// fingerprints is indexed like the source's watches. It is nil until the reader is attached.
	fingerprints atomic.Pointer[[]string]
}

func newReader(runner *Runner, src *plan.Source, checkpoint state.Checkpoint) *reader {
	retries := NewRetryState("source " + src.DB)
	retries.savedMessage = checkpoint.LastError
	retries.saveError = func(ctx context.Context, message string) error {
		return runner.Store.SaveSourceError(ctx, src.DB, message)
	}
	if !src.CanResumeAt(checkpoint.Position) {
		checkpoint.Position = source.Position{}
	}
	poller, isPolled := src.Changes.(source.Poller)
	if isPolled {
		poller.TrackReads()
	}
	return &reader{
		source:             src,
		poller:             poller,
		runner:             runner,
		retries:            retries,
		position:           checkpoint.Position,
		flushRequested:     notify.NewSignal(),
		queueAdvanced:      notify.NewSignal(),
		fingerprintTimeout: attemptTimeout{initial: readerTimeout},
		batchTimeout:       attemptTimeout{initial: readerTimeout},
	}
}

// getDeliveryTime returns the zero time before the first batch.
func (r *reader) getDeliveryTime() time.Time {
	if deliveredAt := r.deliveredAt.Load(); deliveredAt != nil {
		return *deliveredAt
	}
	return time.Time{}
}

func (r *reader) run(ctx context.Context) error {
	return r.retries.retry(ctx, func() error {
		r.activity.begin(starting)
		err := r.attachAndRead(ctx)
		// The next connection may lead to a server whose offsets are lower.
		r.queuedOffset.Store(0)
		for _, feed := range r.source.Feeds {
			if worker, ok := r.runner.workers[feed.Target]; ok {
				worker.freshness.invalidate()
			}
		}
		if errors.Is(err, errs.ErrStreamGap) {
			r.discardPosition(err)
		}
		if errors.Is(err, source.ErrUnloggedWrites) {
			// A new graph stores the changed fingerprints, so that a full resync follows once the server is corrected.
			return cmp.Or(r.checkAllFingerprints(ctx), err)
		}
		if r.isPolled() && errs.Is[*errs.Problem](err) {
			// A poll fails for a table or a column that is gone, which must stop only the pipelines that read it.
			return cmp.Or(r.checkAllFingerprints(ctx), err)
		}
		return err
	})
}

// discardPosition makes the next attach start a new change stream, and schedule a full resync of its targets.
func (r *reader) discardPosition(cause error) {
	r.attachMutex.Lock()
	defer r.attachMutex.Unlock()
	slog.Warn("change stream cannot be resumed; restarting it and scheduling a full resync",
		"source", r.source.DB, "error", cause)
	if slices.ContainsFunc(r.source.Feeds, plan.Feed.IsRowEvents) {
		slog.Warn("key changes and reused keys in the lost WAL are unknown to rollback and undo", "source", r.source.DB)
	}
	r.position = source.Position{}
	r.fingerprints.Store(nil)
}

func (r *reader) attachAndRead(ctx context.Context) error {
	if err := r.attachWithoutSnapshot(ctx); err != nil {
		return err
	}
	start := r.position
	checkpoint := start
	buffer := source.NewBuffer(len(r.source.Watches), start)
	buffer.SeparateTransactions(r.source.Watches)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.source.Changes.ReadChanges(ctx, start, r.source.Watches, buffer) })
	group.Go(func() error { return r.monitorFingerprints(ctx) })
	group.Go(func() error {
		for r.waitForBatch(ctx, buffer) {
			if err := r.queueBatch(ctx, buffer, &checkpoint); err != nil {
				return err
			}
			r.retries.saveSuccess(ctx)
			r.activity.begin(waitingForWork)
		}
		return nil
	})
	err := group.Wait()

	r.attachMutex.Lock()
	defer r.attachMutex.Unlock()
	r.position = checkpoint
	return err
}

func (r *reader) checkAllFingerprints(ctx context.Context) error {
	everyTarget := func(*plan.Target) bool { return true }
	check := func(ctx context.Context) error { return r.checkFingerprints(ctx, everyTarget) }
	describe := func() health.Stall {
		return health.NewStall(health.SourceFailing, "a read of the catalog of %s has not returned", r.source.DB)
	}
	return r.fingerprintTimeout.run(ctx, describe, check)
}

func (r *reader) monitorFingerprints(ctx context.Context) error {
	interval := fingerprintCheckInterval
	if r.isPolled() {
		interval = max(interval, r.poller.GetInterval())
	}
	for retry.Sleep(ctx, interval) == nil {
		if err := r.checkAllFingerprints(ctx); err != nil {
			return err
		}
	}
	return nil
}
