package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"onesource/internal/approval"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Runner runs a reader for each source and a worker for each target of one graph.
type Runner struct {
	Graph *plan.Graph
	// Scope is that of Graph. In a command it has the command's selection and limits, also in the service.
	Scope *plan.Scope
	Store *state.Store

	*runnerState
}

// runnerState is common to a Runner and its views from withScope.
type runnerState struct {
	ctx        context.Context
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup
	startOnce  sync.Once
	// runtime is that of the process, in which the workers count rows.
	runtime *plan.Runtime
	// isService is false if a command is the leader.
	isService bool
	// guestScope is the scope of the current command, or nil.
	guestScope    atomic.Pointer[plan.Scope]
	retainedLimit *retainedLimit

	fingerprintChecksSuspended atomic.Bool
	// needsNewGraph is set once a command has left the runner unfit for the service.
	needsNewGraph atomic.Bool
	// isAdaptedToGuest is set if the runner's workers differ from the service's own.
	isAdaptedToGuest bool

	readers []*reader
	workers map[*plan.Target]*worker
	// gates is indexed by the master's database.
	gates map[string]*approval.Gate
}

// withScope returns a view of r that has the selection and the limits of scope.
func (r *Runner) withScope(scope *plan.Scope) *Runner {
	return &Runner{Graph: r.Graph.WithScope(scope), Scope: scope, Store: r.Store, runnerState: r.runnerState}
}

// RequireNewGraph makes the service replace the runner when the current Work returns.
func (r *Runner) RequireNewGraph() {
	r.needsNewGraph.Store(true)
}

// ListTargets is Graph.ListTargets, but treats a paused pipeline as stopped.
func (r *Runner) ListTargets(pipelines ...*plan.Pipeline) ([]*plan.Target, error) {
	isPaused := func(pipeline *plan.Pipeline) bool { return pipeline.IsPaused }
	targets, stoppedErr := r.Graph.ListTargets(slices.DeleteFunc(slices.Clone(pipelines), isPaused)...)
	return targets, errors.Join(stoppedErr, plan.CheckResumed(pipelines))
}

// StopWorkers ends the workers of targets, in the middle of any batch, until the runner is replaced.
func (r *Runner) StopWorkers(targets ...*plan.Target) {
	r.RequireNewGraph()
	for _, t := range targets {
		if worker, ok := r.workers[t]; ok {
			worker.tasks.stop()
		}
	}
}

// SyncSchema makes the worker of t check its target again, as it did when it started. The service's worker may have
// started long before the current command.
func (r *Runner) SyncSchema(ctx context.Context, t *plan.Target) error {
	worker := r.workers[t]
	if r.Scope.Runtime == r.runtime || !isClosed(worker.schemaSynced) {
		return nil
	}
	if err := worker.batchMutex.Acquire(ctx, 1); err != nil {
		return err
	}
	defer worker.batchMutex.Release(1)
	return retry.UntilTimeout(ctx, retryTimeout, func() error { return t.Writer.SyncSchema(ctx) })
}

// Start launches the readers and workers. It is idempotent. A worker waits until its target is backfilled.
func (r *Runner) Start() {
	r.startOnce.Do(func() {
		getMonitor(r.ctx).observe(r)
		for _, reader := range r.readers {
			r.Go(reader.run)
		}
		for _, worker := range r.workers {
			worker.tasks.Go(worker.run)
			if r.feedsLiveTable(worker.target) {
				worker.tasks.Go(worker.monitorFreshness)
			}
		}
	})
}

func (r *Runner) feedsLiveTable(mirror *plan.Target) bool {
	return slices.ContainsFunc(mirror.Forwards, func(feed plan.Feed) bool {
		return feed.Target.Capabilities.IsLive && r.workers[feed.Target] != nil
	})
}

// StartAfter calls Start after delay, unless the runner has stopped by then.
func (r *Runner) StartAfter(delay time.Duration) {
	r.Go(func(ctx context.Context) error {
		if retry.Sleep(ctx, delay) == nil {
			r.Start()
		}
		return nil
	})
}

// Go runs task in a goroutine that the runner waits for. An error from it stops the runner.
func (r *Runner) Go(task func(context.Context) error) {
	r.goroutines.Go(func() {
		if err := task(r.ctx); err != nil {
			r.cancel(err)
		}
	})
}

func (r *Runner) close() {
	r.cancel(context.Canceled)
	r.goroutines.Wait()
	for _, worker := range r.workers {
		worker.tasks.stop()
	}
	r.Graph.Close()
}

func (r *Runner) findReader(db string) *reader {
	index := slices.IndexFunc(r.readers, func(reader *reader) bool { return reader.source.DB == db })
	return r.readers[index]
}

// Attach makes the change stream of db carry its tables from now on.
func (r *Runner) Attach(ctx context.Context, db string) error {
	return r.findReader(db).attachWithoutSnapshot(ctx)
}

// AttachAtSnapshot is Attach, and returns a snapshot after which the stream misses no change to targets.
// The snapshot stays valid until ctx ends.
func (r *Runner) AttachAtSnapshot(ctx context.Context, db string, targets []*plan.Target) (source.Snapshot, error) {
	reader := r.findReader(db)
	snapshot, err := reader.attach(ctx)
	if err != nil || snapshot != "" {
		return snapshot, err
	}
	if err := reader.waitForWriters(ctx, targets); err != nil {
		return "", err
	}
	return reader.source.Changes.ExportSnapshot(ctx)
}

// MarkBackfilled lets the worker of t begin.
func (r *Runner) MarkBackfilled(t *plan.Target) {
	r.RequireNewGraph()
	close(r.workers[t].backfilled)
}

// Pause waits until the workers of targets are between batches, and keeps them there until resume is called.
func (r *Runner) Pause(ctx context.Context, targets ...*plan.Target) (resume func(), err error) {
	r.RequireNewGraph()
	var paused []*worker
	resume = func() {
		for _, worker := range paused {
			worker.isPaused.Store(false)
			worker.batchMutex.Release(1)
		}
	}
	for _, t := range targets {
		worker := r.workers[t]
		if err := worker.batchMutex.Acquire(ctx, 1); err != nil {
			resume()
			return nil, err
		}
		paused = append(paused, worker)
		if err := worker.pauseGate(ctx); err != nil {
			resume()
			return nil, err
		}
	}
	return resume, nil
}

// ForwardOnly makes the worker of t pass keys to its followers without applying them, until the runner stops.
// It invalidates the target's saved fingerprint, so the next runner schedules a full resync for the skipped keys.
func (r *Runner) ForwardOnly(ctx context.Context, t *plan.Target) error {
	resume, err := r.Pause(ctx, t)
	if err != nil {
		return err
	}
	defer resume()
	r.workers[t].isForwardOnly = true
	return r.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		invalid := state.Fingerprint{TargetID: t.ID, DB: r.Scope.Name, Digest: "forward-only"}
		return r.Store.SaveFingerprint(ctx, tx, invalid)
	})
}

// EnqueueKeys adds keys to the queue of t, with high priority. A mirror under approval gets a full resync instead,
// so that all its differences count as one change.
func (r *Runner) EnqueueKeys(ctx context.Context, t *plan.Target, keys []schema.Key) error {
	if t.Review != nil {
		defer r.wakeWorkers(t)
		return r.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
			return r.Store.ScheduleResync(ctx, tx, t.ID)
		})
	}
	return r.workers[t].enqueueKeys(ctx, r.newWatermark(), keys, state.HighPriority)
}

// SuspendFingerprintChecks keeps schema changes from stopping this runner. The next runner detects them.
func (r *Runner) SuspendFingerprintChecks() {
	r.RequireNewGraph()
	r.fingerprintChecksSuspended.Store(true)
}

// CheckFingerprints returns errs.ErrReplan if the schema fingerprint of a table that feeds targets has changed.
func (r *Runner) CheckFingerprints(ctx context.Context, targets []*plan.Target) error {
	isSelected := func(t *plan.Target) bool { return slices.Contains(targets, t) }
	var failures []error
	for _, reader := range r.readers {
		if reader.source.FeedsAny(targets) {
			failures = append(failures, reader.checkFingerprints(ctx, isSelected))
		}
	}
	return errors.Join(failures...)
}

// newLimits returns the limits of bulk work on t. A command's rate limit applies to the pipelines that it selects.
func (r *Runner) newLimits(t *plan.Target) target.Limits {
	for _, command := range []*plan.Scope{r.guestScope.Load(), r.retainedLimit.findScope(t)} {
		isLimited := command != nil && command.Runtime.RowsPerSecond > 0
		if isLimited && t.Pipeline != nil && command.IsSelected(t.Pipeline.State.Definition) {
			return command.NewLimits("")
		}
	}
	return r.Scope.NewLimits("")
}

// findCommandScope returns the scope of the current command if that selects t, and otherwise the runner's own.
func (r *Runner) findCommandScope(t *plan.Target) *plan.Scope {
	guest := r.guestScope.Load()
	if guest == nil {
		return r.Scope
	}
	graph := r.Graph.WithScope(guest)
	selected, _ := graph.ListTargets(graph.ListSelected()...) // a stopped pipeline has no targets
	if slices.Contains(selected, t) {
		return guest
	}
	return r.Scope
}

func (r *Runner) newWatermark() state.Watermark {
	return r.Store.NewWatermark(time.Now())
}

func (r *Runner) wakeWorkers(targets ...*plan.Target) {
	for _, t := range targets {
		if worker, ok := r.workers[t]; ok {
			worker.wakeup.Notify()
		}
	}
}

func (r *Runner) wakeFeeds(feeds []plan.Feed) {
	for _, feed := range feeds {
		r.wakeWorkers(feed.Target)
	}
}

// CountWorkers returns the number of targets that this runner writes to.
func (r *Runner) CountWorkers() int {
	return len(r.workers)
}
