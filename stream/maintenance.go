package stream

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/verify"
)

const (
	historyExpiryInterval = time.Hour
	// maintenanceRetryInterval follows a failure. No such work is urgent.
	maintenanceRetryInterval = 30 * time.Second
)

// maintenance is the work of one business database that no change triggers. It gives way to commands.
type maintenance struct {
	// verifyOnSchedule may be nil.
	verifyOnSchedule func(context.Context, *engine.Runner)
}

func newMaintenance(verifyInterval time.Duration) *maintenance {
	return &maintenance{verifyOnSchedule: verify.NewSchedule(verifyInterval)}
}

// run returns when ctx ends, after a fatal error, or if the last pipeline has been torn down.
func (m *maintenance) run(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
	graph := runner.Graph
	if len(graph.Pipelines) == 0 {
		dropErr := lifecycle.DropUnusedSources(ctx, graph)
		return engine.Done, errors.Join(engine.NewTornDownError(graph.Scope.Name), dropErr)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return retryMaintenance(ctx, graph, "could not drop unused slots or finish a swap", finishInterruptedWork)
	})
	group.Go(func() error {
		return retryMaintenance(ctx, graph, "could not create or drop the trigger of on_write", syncWriteTriggers)
	})
	group.Go(func() error { return expireHistory(ctx, graph) })
	group.Go(func() error { return refreshStatistics(ctx, graph) })
	if m.verifyOnSchedule != nil {
		m.verifyOnSchedule(ctx, runner)
	}
	return engine.Done, group.Wait()
}

// maintainOnce does the quick part of the maintenance, for a job that has no service.
func maintainOnce(ctx context.Context, runner *engine.Runner) error {
	graph := runner.Graph
	return errors.Join(
		lifecycle.SyncWriteTriggers(ctx, graph, graph.ListAwaited()),
		lifecycle.MergeCorrectionCounts(ctx, graph),
		lifecycle.MeasureSmallTables(ctx, runner.Scope, graph.ListAwaited()),
	)
}

func syncWriteTriggers(ctx context.Context, graph *plan.Graph) error {
	return lifecycle.SyncWriteTriggers(ctx, graph, graph.ListServed())
}

// retryMaintenance repeats task until it succeeds or its error is fatal, and logs each failure with message.
func retryMaintenance(
	ctx context.Context, graph *plan.Graph, message string, task func(context.Context, *plan.Graph) error,
) error {
	for {
		err := task(ctx, graph)
		if err == nil || errs.IsFatal(err) || ctx.Err() != nil {
			return err
		}
		slog.Warn(message, "db", graph.Scope.Name, "error", err, "backoff", maintenanceRetryInterval)
		if err := retry.Sleep(ctx, maintenanceRetryInterval); err != nil {
			return err
		}
	}
}

func finishInterruptedWork(ctx context.Context, graph *plan.Graph) error {
	droppedAll, err := lifecycle.DropAbandonedSwapObjects(ctx, graph.Scope)
	err = errors.Join(err, lifecycle.DropUnusedSources(ctx, graph), lifecycle.RunPostSwapStatements(ctx, graph))
	if err == nil && !droppedAll {
		return errors.New("an abandoned sync trigger or mirror copy is locked")
	}
	return err
}

// expireHistory begins at once, as a command may just have closed a rollback window.
func expireHistory(ctx context.Context, graph *plan.Graph) error {
	for {
		err := retryMaintenance(ctx, graph, "could not delete expired history", lifecycle.ExpireHistory)
		if err != nil {
			return err
		}
		if err := retry.Sleep(ctx, historyExpiryInterval); err != nil {
			return err
		}
	}
}
