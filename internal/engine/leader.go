// Package engine carries changed keys from change streams, through durable queues, to targets.
// It runs in the leader of a database scope: the service or, if there is none, a command.
package engine

import (
	"context"
	"errors"
	"log/slog"

	"onesource/internal/errs"
	"onesource/internal/plan"
)

// Leader is a command's access to the process that holds the lease, which alone may write to the scope's targets.
// It is not safe for concurrent use.
type Leader struct {
	// Scope has the command's selection and limits.
	Scope *plan.Scope

	// defersResync is Command.DefersResync.
	defersResync func(*plan.Target) bool
	// supervisor is nil unless the command runs in the service.
	supervisor *supervisor
	// borrowed is the service's runner, during ChangeState.
	borrowed *Runner
	// borrowErr is why the service has no runner, during ChangeState.
	borrowErr error
}

// Outcome says whether work that succeeded needs to run again.
type Outcome int

const (
	// Done means that the work is complete.
	Done Outcome = iota
	// Replan means that the work changed the stored state, and continues under a graph that is built from it.
	Replan
)

// Work runs under one graph. Its context ends if the runner fails or the lease is lost.
type Work func(context.Context, *Runner) (Outcome, error)

// run returns errs.ErrReplan for the outcome Replan.
func (w Work) run(ctx context.Context, runner *Runner) error {
	outcome, err := w(ctx, runner)
	if err == nil && outcome == Replan {
		err = errs.ErrReplan
	}
	return preferCause(ctx, err)
}

// preferCause replaces an error by the cause of ctx's cancellation, of which it is then only a symptom.
// An authentication failure is always kept, because retrying it could lock the account.
func preferCause(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil || errs.Is[*errs.AuthError](err) {
		return err
	}
	return context.Cause(ctx)
}

// IsService reports whether the command runs in the service, whose other pipelines keep running.
func (l *Leader) IsService() bool { return l.supervisor != nil }

// WithRunner calls work with a runner for the current graph. It calls it again, with a new one, if work returns
// Replan or a table's schema changes. In the service, the runner has been started already.
func (l *Leader) WithRunner(ctx context.Context, work Work) error {
	if l.borrowErr != nil {
		return l.borrowErr
	}
	if l.borrowed != nil {
		return work.run(ctx, l.borrowed)
	}
	return repeatWhileStale(ctx, l.Scope.Name, func() error {
		if l.supervisor != nil {
			return l.supervisor.lendRunner(ctx, l.Scope, work)
		}
		return l.runOwnRunner(ctx, work)
	})
}

func repeatWhileStale(ctx context.Context, db string, attempt func() error) error {
	for {
		err := attempt()
		if !errors.Is(err, errs.ErrReplan) || ctx.Err() != nil {
			return err
		}
		slog.Debug("rebuilding the graph", "db", db)
	}
}

func (l *Leader) runOwnRunner(ctx context.Context, work Work) error {
	runner, err := openRunner(ctx, l.Scope, runnerOptions{guest: l})
	if err != nil {
		return err
	}
	defer runner.close()
	return work.run(runner.ctx, runner)
}

// ChangeState runs change, which must be idempotent, while no graph is being built. The next runner gets a new graph.
// In the service, it first stops the workers of each pipeline for which mustStop returns true.
func (l *Leader) ChangeState(
	ctx context.Context, mustStop func(*plan.Pipeline) bool, change func(context.Context) error,
) error {
	if l.supervisor == nil {
		return change(ctx)
	}
	changeBesideRunner := func(ctx context.Context, runner *Runner) (Outcome, error) {
		runner.RequireNewGraph()
		for _, pipeline := range runner.Graph.Pipelines {
			if mustStop(pipeline) {
				runner.StopWorkers(pipeline.Targets...)
			}
		}
		l.borrowed = runner
		defer func() { l.borrowed = nil }()
		return Done, change(ctx)
	}
	return repeatWhileStale(ctx, l.Scope.Name, func() error {
		loan, err := l.supervisor.borrow(ctx)
		if err != nil {
			return err
		}
		defer loan.borrowers.Done()
		if loan.runner != nil {
			return loan.lend(ctx, l.Scope, changeBesideRunner)
		}
		// The change may be what lets a graph be built again.
		defer loan.retire()
		l.borrowErr = loan.err
		defer func() { l.borrowErr = nil }()
		return change(ctx)
	})
}
