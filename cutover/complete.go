package cutover

import (
	"context"

	"onesource/internal/config"
	"onesource/internal/engine"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
)

// completeTables does the idempotent work that follows a phase change. For an in_place table, that is all its writes.
func (o *operation) completeTables(
	ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline,
) (engine.Outcome, error) {
	runner.Start()
	for _, pipeline := range pipelines {
		if err := lifecycle.CompleteSwap(ctx, runner.Graph, pipeline); err != nil {
			return engine.Done, err
		}
	}
	if err := lifecycle.RunPostSwapStatements(ctx, runner.Graph); err != nil {
		return engine.Done, err
	}
	if err := lifecycle.SyncWriteTriggers(ctx, runner.Graph, pipelines); err != nil {
		return engine.Done, err
	}
	outcome := engine.Done
	o.result.Tables = nil
	for _, pipeline := range pipelines {
		if err := convergeLiveTable(ctx, runner, pipeline); err != nil {
			return engine.Done, err
		}
		if o.command.findTransition(pipeline).action == actionResume {
			if err := o.completeInPlaceRollback(ctx, runner, pipeline); err != nil {
				return engine.Done, err
			}
			outcome = engine.Replan
		}
		o.result.Tables = append(o.result.Tables, TableResult{
			Table:        pipeline.String(),
			Phase:        pipeline.State.Phase,
			InUse:        pipeline.Table().Name,
			AddedIndexes: o.addedIndexes[pipeline.State.ID],
		})
	}
	_, err := lifecycle.DropAbandonedSwapObjects(ctx, o.scope)
	return outcome, err
}

// convergeLiveTable waits for an in_place table's corrections, or for the rows that logical subscribers need again.
func convergeLiveTable(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) error {
	if pipeline.Main == nil {
		return nil
	}
	if pipeline.State.Definition.Table.Cutover != config.CutoverInPlace {
		hasSubscribers, err := pipeline.NewRepublisher().HasSubscribers(ctx)
		if err != nil || !hasSubscribers {
			return err
		}
	}
	return runner.Converge(ctx, []*plan.Target{pipeline.Main})
}

func (o *operation) completeInPlaceRollback(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) error {
	if err := o.checkRestored(ctx, runner, pipeline); err != nil {
		return err
	}
	next := pipeline.State
	next.Phase = o.command.findTransition(pipeline).nextPhase
	return runner.Store.UpdatePipeline(ctx, next)
}

// checkRestored keeps the table in rolling_back while rows reject their original values, so that they stay listed.
func (o *operation) checkRestored(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) error {
	if o.options.AcceptRejected {
		return nil
	}
	if err := runner.RetryRejectedRows(ctx, pipeline.Main); err != nil {
		return err
	}
	if err := runner.Converge(ctx, []*plan.Target{pipeline.Main}); err != nil {
		return err
	}
	rejected, err := runner.Store.CountRejectedRows(ctx, pipeline.Main.ID)
	if err != nil {
		return err
	}
	if rejected.Total > 0 {
		return o.newBlockedError(o.scope.Name, rejectedRowsHint,
			"%d rows of %s cannot take their original values", rejected.Total, pipeline.State.Names.Table)
	}
	return nil
}
