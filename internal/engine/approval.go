package engine

import (
	"context"
	"slices"

	"onesource/internal/approval"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// addGates gives the mirrors under approval one gate for each master database, as a transaction may change several.
func (r *Runner) addGates() {
	mirrorsByDB := map[string][]*approval.Mirror{}
	lacksWorker := func(t *plan.Target) bool { return r.workers[t] == nil }
	reviewed := slices.DeleteFunc(r.Graph.ListReviewedMirrors(), lacksWorker)
	for _, t := range reviewed {
		mirror := &approval.Mirror{ID: t.ID, Table: t.Mirror, Dependants: t.Review.Dependants, Worker: r.workers[t]}
		mirrorsByDB[t.Server] = append(mirrorsByDB[t.Server], mirror)
	}
	r.gates = map[string]*approval.Gate{}
	for db, mirrors := range mirrorsByDB {
		r.gates[db] = approval.NewGate(r.Store, db, mirrors, r.findReader(db).waitUntilObserved)
	}
	for _, t := range reviewed {
		r.workers[t].gate = r.gates[t.Server]
	}
}

// runGateStep is runStep for a mirror under approval.
func (w *worker) runGateStep(ctx context.Context, wasResyncing bool) (stepResult, error) {
	if stopped := w.target.Review.StoppedPipeline; stopped != nil {
		return stepIdle, errs.NewProblem(w.runner.Scope.Name,
			"Run onesource check, and repair or tear down that pipeline.",
			"changes of %s wait, as approval cannot count the rows that they would alter in the stopped pipeline %s",
			w.target.Name, stopped)
	}
	result, err := w.gate.RunStep(ctx)
	if result.HasAdvanced {
		w.runner.wakeGateFeeds(w.gate)
	}
	if err != nil {
		return stepIdle, err
	}
	if w.hasNewRejections.Swap(false) {
		w.rejectedSchedule.start(0)
	}
	if slices.Contains(result.ResyncMirrorIDs, w.target.ID) {
		entries, err := w.store.ListResyncEntries(ctx, w.target.ID)
		if err != nil {
			return stepIdle, err
		}
		w.startResync(entries, wasResyncing)
	}
	switch {
	case result.HasAdvanced:
		return stepAdvanced, nil
	case result.IsWaiting:
		return stepAwaitsResync, nil
	}
	return stepIdle, nil
}

// wakeGateFeeds wakes the targets that read the mirrors of gate.
func (r *Runner) wakeGateFeeds(gate *approval.Gate) {
	for t, worker := range r.workers {
		if worker.gate == gate {
			r.wakeFeeds(t.Forwards)
		}
	}
}

// IsBackfilled reports whether the worker's target has its rows.
func (w *worker) IsBackfilled() bool { return isClosed(w.backfilled) }

// IsWritable reports whether a gate may write to the worker's mirror.
func (w *worker) IsWritable() bool {
	return isClosed(w.schemaSynced) && !w.isPaused.Load() && w.target.Review.StoppedPipeline == nil
}

// SaveOutcome does for a gate what applyBatch does after it has applied keys.
func (w *worker) SaveOutcome(
	ctx context.Context, tx state.Querier, keys []schema.Key, rejected []schema.RejectedRow,
) error {
	stored, err := w.store.FindRejectedRows(ctx, w.target.ID, keys)
	if err != nil {
		return err
	}
	cleared, added := diffRejectedRows(stored, target.ApplyResult{Rejected: rejected})
	if len(added) > 0 {
		w.hasNewRejections.Store(true)
	}
	w.tracker.markApplied(keys)
	w.runner.runtime.AppliedCount.Add(int64(len(keys)))
	return w.store.UpdateRejectedRows(ctx, tx, w.target.ID, cleared, added)
}

// ApproveHold writes a hold to the mirrors of a started runner, and queues the rows that depend on it.
func (r *Runner) ApproveHold(ctx context.Context, hold state.Hold) error {
	gate := r.gates[hold.DB]
	if gate == nil {
		// No pipeline reads the hold's mirrors any more.
		return r.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
			return r.Store.DeleteHold(ctx, tx, hold.ID)
		})
	}
	defer r.wakeGateFeeds(gate)
	return gate.Approve(ctx, hold.ID)
}

// CheckNoHolds returns a Problem if a master change is held, once the runner has reviewed all that are committed.
// The Problem says that action is refused.
func (r *Runner) CheckNoHolds(ctx context.Context, action string) error {
	if err := r.ReviewChanges(ctx); err != nil {
		return err
	}
	return lifecycle.CheckNoHolds(ctx, r.Scope, action)
}

// ReviewChanges returns once each master change that was committed before the call is applied to its mirrors, or held.
// It skips a mirror that is not filled, or whose changes wait for a stopped pipeline.
func (r *Runner) ReviewChanges(ctx context.Context) error {
	mirrors := slices.DeleteFunc(r.Graph.ListReviewedMirrors(), func(t *plan.Target) bool {
		return !r.workers[t].IsBackfilled() || t.Review.StoppedPipeline != nil
	})
	if len(mirrors) == 0 {
		return nil
	}
	r.Start()
	return r.CatchUp(ctx, mirrors)
}

// pauseGate returns once the gate, which another worker may be running, no longer writes to this worker's mirror.
func (w *worker) pauseGate(ctx context.Context) error {
	w.isPaused.Store(true)
	if w.gate == nil {
		return nil
	}
	unlock, err := w.gate.Lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}
