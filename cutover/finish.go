package cutover

import (
	"context"

	"onesource/internal/engine"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/verify"
)

// FinishOptions configures Finish.
type FinishOptions struct {
	// DropOld also drops the old tables, including those whose rollback window is already closed.
	DropOld bool
}

// Finish closes the rollback window of the selected tables. It refuses them all if one is not cut over.
func Finish(ctx context.Context, scope *plan.Scope, options FinishOptions) (Result, error) {
	return finishCommand.Execute(ctx, scope, options)
}

func finishTables(ctx context.Context, leader *engine.Leader, options FinishOptions) (Result, error) {
	result := Result{DB: leader.Scope.Name, Verified: []verify.Result{}}
	err := leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		pipelines, err := commandFinish.listAllowedTables(runner.Graph)
		if err != nil {
			return engine.Done, err
		}
		for _, pipeline := range pipelines {
			if err := lifecycle.CompleteSwap(ctx, runner.Graph, pipeline); err != nil {
				return engine.Done, err
			}
		}
		if err := lifecycle.RunPostSwapStatements(ctx, runner.Graph); err != nil {
			return engine.Done, err
		}
		runner.StopWorkers(listShadowTargets(filterShadowed(pipelines))...)
		if err := closeRollbackWindows(ctx, leader.Scope, pipelines, options); err != nil {
			return engine.Done, err
		}
		leader.Scope.MarkChanged(ctx)
		for _, pipeline := range pipelines {
			result.Tables = append(result.Tables, TableResult{
				Table: pipeline.String(),
				Phase: commandFinish.findTransition(pipeline).nextPhase,
				InUse: pipeline.Table().Name,
			})
		}
		return engine.Done, nil
	})
	return result, err
}

// closeRollbackWindows uses one transaction, so a table that cannot be dropped leaves every rollback possible.
func closeRollbackWindows(
	ctx context.Context, scope *plan.Scope, pipelines []*plan.Pipeline, options FinishOptions,
) error {
	saveState := func(tx state.Querier) error {
		for _, pipeline := range pipelines {
			next := pipeline.State
			next.Phase = commandFinish.findTransition(pipeline).nextPhase
			// The graph predates the work that Finish has just completed.
			next.MarkHistoryRecorded()
			next.NeedsRepublish = false
			next.PostSwapStatements = nil
			if err := scope.Store.SavePipeline(ctx, tx, next); err != nil {
				return err
			}
			if err := scope.Store.DeleteTarget(ctx, tx, plan.FormatOldTableID(next)); err != nil {
				return err
			}
		}
		return nil
	}
	if options.DropOld {
		return dropOldTables(ctx, scope, pipelines, saveState)
	}
	return scope.Store.RunFenced(ctx, state.Durable, saveState)
}
