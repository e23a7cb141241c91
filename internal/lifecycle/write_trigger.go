package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/retry"
)

// triggerLockTimeout is how long a command tries to lock a busy table for its trigger.
const triggerLockTimeout = 30 * time.Second

// SyncWriteTriggers gives each of pipelines the trigger that its on_write and its phase call for, or none.
// It skips a stopped pipeline, and is idempotent.
func SyncWriteTriggers(ctx context.Context, graph *plan.Graph, pipelines []*plan.Pipeline) error {
	var failures []error
	for _, pipeline := range pipelines {
		switch {
		case pipeline.Err != nil || pipeline.Postgres.Rule == nil:
		case pipeline.State.IsLive() && pipeline.State.Definition.Table.OnWrite == config.OnWriteCorrect:
			failures = append(failures, installWriteTrigger(ctx, graph, pipeline))
		default:
			failures = append(failures, DropWriteTrigger(ctx, graph.Scope, pipeline.State.ID))
		}
	}
	return errors.Join(failures...)
}

func installWriteTrigger(ctx context.Context, graph *plan.Graph, pipeline *plan.Pipeline) error {
	// A swap's records must precede any other, and its frozen mirrors must not correct a write.
	if err := recordCutoverHistory(ctx, graph, pipeline); err != nil {
		return err
	}
	trigger := newWriteTrigger(graph.Scope, pipeline.State.ID)
	table := pipeline.Table()
	function, err := trigger.RenderFunction(ctx, pipeline.Postgres.Rule, pipeline.Postgres.History)
	if err != nil {
		return err
	}
	isInstalled, err := execWhenUnlocked(ctx, graph.Scope, function+";\n"+trigger.RenderAttach(table))
	if err == nil && !isInstalled {
		return errs.NewProblem(graph.Scope.Name,
			"End that transaction. A running stream tries again, and corrects meanwhile.",
			"the trigger of on_write was not created, as another transaction has written to %s for over %v",
			table.Name, triggerLockTimeout)
	}
	return err
}

// DisableWriteTrigger makes a pipeline's trigger do nothing, if it has one. It takes no lock on the table.
func DisableWriteTrigger(ctx context.Context, scope *plan.Scope, pipelineID string) error {
	trigger, exists, err := findWriteTrigger(ctx, scope, pipelineID)
	if err != nil || !exists {
		return err
	}
	return scope.Postgres.ExecDDL(ctx, trigger.RenderDisable())
}

// DropWriteTrigger drops a pipeline's trigger, if it has one. On a table that stays busy, it leaves that disabled.
func DropWriteTrigger(ctx context.Context, scope *plan.Scope, pipelineID string) error {
	trigger, exists, err := findWriteTrigger(ctx, scope, pipelineID)
	if err != nil || !exists {
		return err
	}
	if err := scope.Postgres.ExecDDL(ctx, trigger.RenderDisable()); err != nil {
		return err
	}
	isDropped, err := execWhenUnlocked(ctx, scope, trigger.RenderDrop())
	if err == nil && !isDropped {
		slog.WarnContext(ctx, "the trigger of on_write is disabled, but its table was too busy to drop it",
			"db", scope.Name, "statement", trigger.RenderDrop())
	}
	return err
}

func findWriteTrigger(
	ctx context.Context, scope *plan.Scope, pipelineID string,
) (trigger pgtable.WriteTrigger, exists bool, err error) {
	if scope.Postgres == nil {
		return trigger, false, nil
	}
	trigger = newWriteTrigger(scope, pipelineID)
	exists, err = trigger.Exists(ctx)
	return trigger, exists, err
}

func newWriteTrigger(scope *plan.Scope, pipelineID string) pgtable.WriteTrigger {
	return pgtable.WriteTrigger{Backend: scope.Postgres, PipelineID: pipelineID}
}

// execWhenUnlocked repeats DDL that blocks the application for milliseconds at most, for up to triggerLockTimeout.
func execWhenUnlocked(ctx context.Context, scope *plan.Scope, statement string) (isDone bool, err error) {
	deadline := time.Now().Add(triggerLockTimeout)
	err = retry.Poll(ctx, time.Second, func() (bool, error) {
		isDone, err = pgswap.ExecWithLockTimeout(ctx, scope.Postgres, statement)
		return isDone || time.Now().After(deadline), err
	})
	return isDone, err
}
