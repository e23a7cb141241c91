package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/semaphore"

	"onesource/internal/approval"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
	"onesource/internal/target"
)

// The most keys of each priority that one batch takes from the queue.
const (
	maxHighPriorityKeys = 100_000
	maxBulkKeys         = 10_000
)

// workerTimeout bounds the first attempt of a step, which may expand one change into millions of keys.
const workerTimeout = 10 * time.Minute

// worker drains the queue of one target. It is that target's only writer.
type worker struct {
	target *plan.Target
	runner *Runner
	store  *state.Store
	limits *concurrencyLimits
	// gate, unless it is nil, drains the queue in the worker's place. The workers of its other mirrors run it too.
	gate *approval.Gate
	// isPaused is set while Runner.Pause holds batchMutex.
	isPaused atomic.Bool
	// hasNewRejections is set by the gate, which may run on another worker's goroutine.
	hasNewRejections atomic.Bool
	// tasks holds the worker's goroutines, which can be stopped apart from the runner's.
	tasks *taskGroup

	// A full resync runs beside the queue, so it has its own retry state.
	retries       *RetryState
	resyncRetries *RetryState
	isResyncing   atomic.Bool
	// hasBegunResync stays set after the resync, whose keys may still be queued.
	hasBegunResync atomic.Bool

	// wakeup is notified when work is queued.
	wakeup notify.Signal

	// batchMutex is held during a batch, or by the caller of Runner.Pause. It guards isForwardOnly.
	batchMutex    *semaphore.Weighted
	isForwardOnly bool

	// backfilled is closed once the target has its rows, and schemaSynced once it has the current columns.
	backfilled   chan struct{}
	schemaSynced chan struct{}

	activity activity
	// hasSkippedKeys is set once the worker has run a step with isForwardOnly.
	hasSkippedKeys atomic.Bool
	stepTimeout    attemptTimeout

	lockBackoff backoff.BackOff
	// yieldingSince is when bulk work got too far ahead of the reader. It is zero while it is not.
	yieldingSince time.Time

	freshness        freshness
	rejectedSchedule rejectedSchedule
	conflictSchedule conflictSchedule
	tracker          keyTracker
	batchSizer       batchSizer
}

// concurrencyLimits bounds what the workers of one server do at once, and so their connections.
type concurrencyLimits struct {
	batches *semaphore.Weighted
	resyncs *semaphore.Weighted
}

func newConcurrencyLimits(workerCount int) *concurrencyLimits {
	const extraBatches, maxResyncs = 2, 2
	return &concurrencyLimits{
		batches: semaphore.NewWeighted(int64(workerCount) + extraBatches),
		resyncs: semaphore.NewWeighted(maxResyncs),
	}
}

func newWorker(runner *Runner, t *plan.Target, limits *concurrencyLimits) *worker {
	w := &worker{
		target:        t,
		runner:        runner,
		store:         runner.Store,
		limits:        limits,
		tasks:         newTaskGroup(runner.ctx, runner.cancel),
		retries:       NewRetryState(t.String()),
		resyncRetries: NewRetryState(t.String()),
		wakeup:        notify.NewSignal(),
		batchMutex:    semaphore.NewWeighted(1),
		backfilled:    make(chan struct{}),
		schemaSynced:  make(chan struct{}),
		lockBackoff:   retry.NewBackoff(initialLockBackoff, maxLockBackoff),
		stepTimeout:   attemptTimeout{initial: workerTimeout},
	}
	saveError := func(ctx context.Context, message string) error {
		return runner.Store.SaveTargetError(ctx, t.ID, message)
	}
	w.retries.saveError = saveError
	w.retries.savedMessage = t.State.LastError
	w.resyncRetries.saveError = saveError
	w.freshness.invalidated = notify.NewSignal()
	w.freshness.invalidate()
	if t.State.IsBackfilled {
		close(w.backfilled)
	}
	return w
}

func (w *worker) run(ctx context.Context) error {
	if err := waitForChannel(ctx, w.backfilled); err != nil {
		return err
	}
	for _, dependency := range w.target.Dependencies {
		if err := waitForChannel(ctx, w.runner.workers[dependency].schemaSynced); err != nil {
			return err
		}
	}
	if w.target.Prepare != nil {
		if err := w.retries.retry(ctx, func() error { return w.prepareTarget(ctx) }); err != nil {
			return err
		}
	}
	err := w.runBatch(ctx, w.target.Writer.SyncSchema)
	if err != nil {
		return err
	}
	close(w.schemaSynced)
	w.rejectedSchedule.start(0)
	return w.drainQueue(ctx)
}

// prepareTarget holds a batch permit, which bounds the connections when many targets start together.
// Work that takes longer than a batch, such as recording a swap's history, continues without one.
func (w *worker) prepareTarget(ctx context.Context) error {
	const maxPermitTime = 200 * time.Millisecond
	if err := w.limits.batches.Acquire(ctx, 1); err != nil {
		return err
	}
	release := sync.OnceFunc(func() { w.limits.batches.Release(1) })
	defer release()
	timer := time.AfterFunc(maxPermitTime, release)
	defer timer.Stop()
	return w.target.Prepare(ctx, w.runner.findCommandScope(w.target))
}

// runBatch retries work until it succeeds. Each attempt holds batchMutex and one of the server's batch permits.
func (w *worker) runBatch(ctx context.Context, work func(context.Context) error) error {
	err := w.retries.retry(ctx, func() error {
		w.activity.begin(waitingForCommand)
		if err := w.batchMutex.Acquire(ctx, 1); err != nil {
			return err
		}
		defer w.batchMutex.Release(1)
		w.activity.begin(waitingForPermit)
		if err := w.limits.batches.Acquire(ctx, 1); err != nil {
			return err
		}
		defer w.limits.batches.Release(1)
		w.activity.begin(applying)
		return w.stepTimeout.run(ctx, w.describeOperation, work)
	})
	if err == nil {
		w.retries.saveSuccess(ctx)
	}
	return err
}

func (w *worker) drainQueue(ctx context.Context) error {
	for {
		var result stepResult
		isRetry := false
		err := w.runBatch(ctx, func(ctx context.Context) (err error) {
			if isRetry {
				// The failure may have been caused by a change to the target's schema.
				err = w.target.Writer.SyncSchema(ctx)
			}
			if err == nil {
				result, err = w.runStep(ctx)
			}
			if err != nil {
				isRetry = true
				w.freshness.invalidate()
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := w.waitForNextStep(ctx, result); err != nil {
			return err
		}
	}
}

// runStep processes the front of the queue. It expands inputs before it applies, and only after the previous batch
// has finished, so a row that was in flight cannot miss a master's change.
func (w *worker) runStep(ctx context.Context) (stepResult, error) {
	if w.isForwardOnly {
		w.hasSkippedKeys.Store(true)
	}
	if w.hasStaleMirror() {
		return stepAwaitsMirror, nil
	}
	if err := w.enqueueDueRetries(ctx); err != nil {
		return stepIdle, err
	}
	wasResyncing := w.isResyncing.Load()
	if w.gate != nil {
		return w.runGateStep(ctx, wasResyncing)
	}
	limits := w.newLimits()
	entries, err := w.store.PeekQueue(ctx, w.target.ID, maxHighPriorityKeys, limits.ClampRows(maxBulkKeys))
	if err != nil {
		return stepIdle, err
	}
	w.freshness.observeQueue(entries)
	if len(entries) == 0 {
		w.runner.retainedLimit.markDrained(w.target)
	}

	entriesByInput := groupByInput(entries)
	w.startResync(entriesByInput[state.ResyncInput], wasResyncing)
	ownEntries, result, err := w.processInputs(ctx, entriesByInput)
	if err != nil {
		return stepIdle, err
	}
	// High-priority keys go first and by themselves, so that the work that follows from them keeps their priority.
	for _, group := range splitByPriority(ownEntries) {
		if isBulk(group[0]) && w.mustYieldToReader(ctx) {
			result = result.merge(stepYielded)
			continue
		}
		applied, err := w.applyEntries(ctx, group, limits)
		if err != nil {
			return stepIdle, err
		}
		result = result.merge(applied)
	}
	return result, nil
}

// newLimits returns the limits of one step, whose throttling is visible to the monitor.
func (w *worker) newLimits() target.Limits {
	limits := w.runner.newLimits(w.target)
	throttle := limits.Throttle
	limits.Throttle = func(ctx context.Context, rowCount int) error {
		w.activity.begin(waitingForThrottle)
		defer w.activity.begin(applying)
		return throttle(ctx, rowCount)
	}
	return limits
}

// processInputs runs tasks and expands inputs. It returns the entries that hold the target's own keys.
func (w *worker) processInputs(
	ctx context.Context, entriesByInput map[state.InputID][]state.QueueEntry,
) ([]state.QueueEntry, stepResult, error) {
	ownEntries := entriesByInput[state.OwnInput]
	result := stepIdle
	for input, entries := range entriesByInput {
		switch {
		case input < state.ResyncInput:
			taskResult, err := w.runTask(ctx, entries)
			if err != nil {
				return nil, stepIdle, err
			}
			result = result.merge(taskResult)
		case input > state.OwnInput:
			for _, group := range splitByPriority(entries) {
				expanded, err := w.expandEntries(ctx, group)
				if err != nil {
					return nil, stepIdle, err
				}
				ownEntries = append(ownEntries, expanded...)
				result = stepAdvanced
			}
		}
	}
	return ownEntries, result, nil
}

func waitForChannel(ctx context.Context, channel <-chan struct{}) error {
	select {
	case <-channel:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
