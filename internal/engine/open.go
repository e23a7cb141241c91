package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// runnerOptions says which pipelines get workers.
type runnerOptions struct {
	// isService adds the pipelines of the service's scope to those of guest.
	isService bool
	// guest is the current command, or nil.
	guest *Leader
	// outages holds the sources that are known not to answer.
	outages []*errs.UnreachableError
	// retainedLimit is nil if a command is the leader.
	retainedLimit *retainedLimit
}

// openRunner builds the graph, reconciles the state with it, and returns a runner that has not been started.
func openRunner(ctx context.Context, scope *plan.Scope, options runnerOptions) (*Runner, error) {
	if err := lifecycle.SyncBindings(ctx, scope); err != nil {
		return nil, err
	}
	if err := lifecycle.SyncIdentities(ctx, scope); err != nil {
		return nil, err
	}
	if err := lifecycle.SyncApproval(ctx, scope); err != nil {
		return nil, err
	}
	graph, err := buildGraph(ctx, scope, options)
	if err != nil {
		return nil, err
	}
	runner, err := newRunner(ctx, graph, options)
	if err != nil {
		graph.Close()
	}
	return runner, err
}

func buildGraph(ctx context.Context, scope *plan.Scope, options runnerOptions) (*plan.Graph, error) {
	if options.isService {
		return scope.BuildServiceGraph(ctx, options.outages)
	}
	return scope.BuildGraph(ctx)
}

func newRunner(ctx context.Context, graph *plan.Graph, options runnerOptions) (*Runner, error) {
	scope := graph.Scope
	if graph.InstanceID == "" {
		// Acquiring the lease has created the epoch counter again.
		return nil, errors.Join(NewTornDownError(scope.Name), scope.Store.DropSchema(ctx))
	}
	if err := scope.Store.OpenQueue(ctx); err != nil {
		return nil, err
	}
	if err := lifecycle.Reconcile(ctx, graph, chooseDropTimeout(graph, options)); err != nil {
		return nil, err
	}
	checkpoints, err := scope.Store.ListCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	shared := &runnerState{runtime: scope.Runtime, isService: options.isService, workers: map[*plan.Target]*worker{}}
	shared.retainedLimit = cmp.Or(options.retainedLimit, &retainedLimit{})
	r := &Runner{Graph: graph, Scope: scope, Store: scope.Store, runnerState: shared}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	for _, src := range graph.Sources {
		r.readers = append(r.readers, newReader(r, src, findCheckpoint(checkpoints, src.DB)))
	}
	r.addWorkers(r.listServedTargets(options))
	r.addGates()
	if options.guest != nil {
		r.guestScope.Store(options.guest.Scope)
		r.deferResyncs(options.guest.defersResync)
	}
	for _, pipeline := range graph.Pipelines {
		if pipeline.Err != nil {
			slog.WarnContext(ctx, "pipeline is stopped; the others continue",
				"pipeline", pipeline.String(), "error", pipeline.Err)
		}
	}
	r.Go(r.monitorPauses)
	r.Go(r.monitorBindings)
	return r, nil
}

// chooseDropTimeout limits the wait for a mirror's lock if the service's pipelines would wait too.
func chooseDropTimeout(graph *plan.Graph, options runnerOptions) time.Duration {
	if !options.isService || len(graph.Pipelines) == 0 {
		return 0
	}
	return 200 * time.Millisecond
}

// NewTornDownError returns the Problem of a scope that has no pipeline left. It wraps plan.ErrNoState.
func NewTornDownError(db string) error {
	return &errs.Problem{
		DB:      db,
		Message: "the job has been torn down",
		Hint:    "Run onesource backfill to start it again.",
		Err:     plan.ErrNoState,
	}
}

// listServedTargets omits the targets of paused pipelines, but not their mirrors.
func (r *Runner) listServedTargets(options runnerOptions) []*plan.Target {
	var served []*plan.Pipeline
	for _, pipeline := range r.Graph.Pipelines {
		definition := pipeline.State.Definition
		switch {
		case options.isService && r.Scope.IsServed(definition):
			served = append(served, pipeline)
		case options.guest != nil && options.guest.Scope.IsServed(definition):
			served = append(served, pipeline)
			r.isAdaptedToGuest = true
		}
	}
	targets, _ := r.Graph.ListTargets(served...) // the caller logs stopped pipelines
	// A transaction is held whole, so no mirror under approval can be left out.
	targets = r.Graph.ListUpstream(slices.Concat(targets, r.Graph.ListReviewedMirrors())...)
	return slices.DeleteFunc(targets, func(t *plan.Target) bool { return t.Pipeline != nil && t.Pipeline.IsPaused })
}

// addWorkers gives each server its own limits, so one that stalls does not delay the others.
func (r *Runner) addWorkers(targets []*plan.Target) {
	limitsByServer := map[string]*concurrencyLimits{}
	for _, t := range targets {
		if limitsByServer[t.Server] == nil {
			limitsByServer[t.Server] = newConcurrencyLimits(r.runtime.Workers)
		}
		r.workers[t] = newWorker(r, t, limitsByServer[t.Server])
	}
}

// deferResyncs leaves the full resyncs of some targets in their queues, for a later runner. isDeferred may be nil.
func (r *Runner) deferResyncs(isDeferred func(*plan.Target) bool) {
	if isDeferred == nil {
		return
	}
	for t, worker := range r.workers {
		if isDeferred(t) {
			worker.isResyncing.Store(true)
			r.isAdaptedToGuest = true
		}
	}
}

func findCheckpoint(checkpoints []state.Checkpoint, db string) state.Checkpoint {
	for _, checkpoint := range checkpoints {
		if checkpoint.DB == db {
			return checkpoint
		}
	}
	return state.Checkpoint{}
}
