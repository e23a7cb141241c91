package cutover

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// swapAll changes the phase of every pipeline. It leaves workers paused, so the runner must stop afterwards.
func (o *operation) swapAll(
	ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline, groups []swapGroup,
) error {
	if err := o.disableWriteTriggers(ctx, runner, pipelines); err != nil {
		return err
	}
	if len(groups) == 0 {
		if err := o.checkHolds(ctx, runner); err != nil {
			return err
		}
		return o.commitPhases(ctx, phaseChange{pipelines: pipelines}, func(saveState func(state.Querier) error) error {
			return runner.Store.RunFenced(ctx, state.Durable, saveState)
		})
	}
	shadowed := filterShadowed(pipelines)
	if err := o.prepareShadowTables(ctx, runner, shadowed); err != nil {
		return err
	}
	successors, err := o.buildSuccessors(ctx, runner, groups)
	if err != nil {
		return err
	}
	mirrors := planMirrors(runner.Graph, shadowed)
	if err := o.installSyncTriggers(ctx, runner, shadowed, mirrors); err != nil {
		return err
	}
	if err := pgswap.WaitForOldSnapshots(ctx, o.scope.Postgres); err != nil {
		return err
	}
	for i, group := range groups {
		script, err := o.prepareScript(ctx, group, successors[i])
		if err != nil {
			return err
		}
		// These checks follow the script's fingerprint, so any later DDL makes the script stale.
		if err := o.recheckGroup(ctx, runner, group); err != nil {
			return err
		}
		change := phaseChange{pipelines: group, mirrors: mirrors, postSwapStatements: script.PostSwapStatements}
		if i == len(groups)-1 {
			change.pipelines = slices.Concat(group, filterInPlace(pipelines))
		} else {
			// This swap changes schema fingerprints, which would stop the runner and drop the other sync triggers.
			runner.SuspendFingerprintChecks()
		}
		runScript := o.runLaterScript
		if i == 0 {
			runScript = o.runScript
		}
		if err := runScript(ctx, script, change); err != nil {
			return err
		}
	}
	return nil
}

// disableWriteTriggers precedes a rollback. If that fails, the next graph enables them again.
func (o *operation) disableWriteTriggers(ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline) error {
	for _, pipeline := range pipelines {
		if o.command != commandRollback || pipeline.State.Definition.Table.OnWrite == "" {
			continue
		}
		runner.RequireNewGraph()
		if err := lifecycle.DisableWriteTrigger(ctx, o.scope, pipeline.State.ID); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) runScript(ctx context.Context, script *pgswap.Script, change phaseChange) error {
	return o.commitPhases(ctx, change, func(saveState func(state.Querier) error) error {
		return script.Run(ctx, &o.budget, saveState)
	})
}

// runLaterScript asks for a new graph if it does not get its locks soon. Until there is one, no DDL is detected,
// and nothing reads the changes of the tables that earlier scripts have swapped.
func (o *operation) runLaterScript(ctx context.Context, script *pgswap.Script, change phaseChange) error {
	const lockWaitTimeout = time.Second
	scriptCtx, cancel := context.WithTimeout(ctx, lockWaitTimeout)
	defer cancel()
	err := o.runScript(scriptCtx, script, change)
	if err != nil && scriptCtx.Err() != nil && ctx.Err() == nil {
		slog.InfoContext(ctx, "resuming the swapped tables before waiting for the others' locks",
			"db", o.scope.Name, "command", o.command, "swapped", o.swappedCount)
		return errs.ErrReplan
	}
	return err
}

// prepareShadowTables brings the definition, the statistics and the rows of each shadow table up to date.
func (o *operation) prepareShadowTables(ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline) error {
	for _, pipeline := range pipelines {
		if err := syncShadowSchema(ctx, runner, pipeline); err != nil {
			return err
		}
		if err := pgswap.AnalyzeShadowTable(ctx, pipeline.NewSwapPair()); err != nil {
			return err
		}
		o.syncedPipelineIDs[pipeline.State.ID] = true
	}
	// This also waits for lifecycle.CompleteSwap, which each pipeline's worker runs first.
	return runner.CatchUp(ctx, listShadowTargets(pipelines))
}

// installSyncTriggers first stops all else that the expected rows depend on: in a cutover the masters' changes, and
// in a rollback the corrections.
func (o *operation) installSyncTriggers(
	ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline, mirrors mirrorPlan,
) error {
	if err := o.checkHolds(ctx, runner); err != nil {
		return err
	}
	if o.command == commandCutover {
		if err := mirrors.freeze(ctx, runner, pipelines); err != nil {
			return err
		}
	}
	for _, pipeline := range pipelines {
		if err := o.installSyncTrigger(ctx, runner, pipeline); err != nil {
			return err
		}
	}
	return nil
}

func syncShadowSchema(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) error {
	resume, err := runner.Pause(ctx, pipeline.Shadow)
	if err != nil {
		return err
	}
	defer resume()
	return pipeline.Shadow.Writer.SyncSchema(ctx)
}

func (o *operation) installSyncTrigger(ctx context.Context, runner *engine.Runner, pipeline *plan.Pipeline) error {
	// In a rollback, a correction of the live table would wait for the lock that the drain runs under.
	if pipeline.Main != pipeline.Shadow {
		if err := runner.ForwardOnly(ctx, pipeline.Main); err != nil {
			return err
		}
		pipeline.Postgres.Rule.IgnoreMasterChanges()
	}
	drain := func(ctx context.Context) (resume func(), err error) {
		if err := runner.Drain(ctx, pipeline.Main, pipeline.Shadow); err != nil {
			return nil, err
		}
		// In a rollback, the live table's worker pauses too, as the sync trigger takes over its row events.
		return runner.Pause(ctx, slices.Compact([]*plan.Target{pipeline.Main, pipeline.Shadow})...)
	}
	return pgswap.InstallSyncTrigger(ctx, pipeline.NewSwapPair(), &o.budget, drain)
}

// prepareScript changes nothing on the server.
func (o *operation) prepareScript(
	ctx context.Context, group swapGroup, successors *pgswap.Successors,
) (*pgswap.Script, error) {
	script, err := pgswap.PrepareScript(ctx, successors)
	if err != nil {
		return nil, err
	}
	if o.command == commandCutover {
		script.AddCutoverTimeUpdate(xslices.Map(group, func(p *plan.Pipeline) string { return p.State.ID }))
	}
	return script, nil
}

// recheckGroup detects the DDL and the rejected rows that have appeared since the verification.
func (o *operation) recheckGroup(ctx context.Context, runner *engine.Runner, group swapGroup) error {
	mainTargets := xslices.Map(group, func(p *plan.Pipeline) *plan.Target { return p.Main })
	if err := runner.CheckFingerprints(ctx, mainTargets); err != nil {
		return err
	}
	for _, pipeline := range group {
		if err := o.recheckPipeline(ctx, pipeline); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) recheckPipeline(ctx context.Context, pipeline *plan.Pipeline) error {
	if err := o.checkSwap(ctx, pipeline); err != nil {
		return err
	}
	pair := pipeline.NewSwapPair()
	addedIndexes, err := pgswap.ListAddedIndexes(ctx, o.scope.Postgres, pair)
	o.addedIndexes[pipeline.State.ID] = addedIndexes
	if err != nil {
		return err
	}
	plannedTable := pair.LiveTable()
	currentTable, err := o.scope.Postgres.DB.LookupTable(ctx, plannedTable.Schema, plannedTable.Name)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(currentTable, plannedTable) {
		return errs.ErrReplan
	}
	isSchemaInSync, err := pipeline.ShadowWriter.IsSchemaInSync(ctx)
	if err != nil {
		return err
	}
	rejected, err := o.scope.Store.CountRejectedRows(ctx, pipeline.Shadow.ID)
	if err != nil {
		return err
	}
	hasBlockingRows := rejected.Missing > 0 || (rejected.Total > 0 && !o.options.AcceptRejected)
	if !isSchemaInSync || hasBlockingRows {
		return fmt.Errorf("%w: %s has changed since it was verified", pgswap.ErrStale, pipeline.Shadow)
	}
	return nil
}

// phaseChange is what one transaction saves.
type phaseChange struct {
	pipelines []*plan.Pipeline
	mirrors   mirrorPlan
	// postSwapStatements are saved with the first pipeline.
	postSwapStatements []string
}

// commitPhases saves the pipelines' next phases in the transaction that runTx commits.
func (o *operation) commitPhases(
	ctx context.Context, change phaseChange, runTx func(saveState func(state.Querier) error) error,
) error {
	err := runTx(func(tx state.Querier) error { return o.savePhases(ctx, tx, change) })
	if err != nil {
		return err
	}
	o.swappedCount += len(change.pipelines)
	o.scope.MarkChanged(ctx)
	return nil
}

func (o *operation) savePhases(ctx context.Context, tx state.Querier, change phaseChange) error {
	store := o.scope.Store
	now, err := store.ReadClock(ctx, tx)
	if err != nil {
		return err
	}
	for i, pipeline := range change.pipelines {
		// The new target needs no backfill: the history defines an old table, and a live table gets a full resync.
		const isBackfilled = true
		if err := store.AddTarget(ctx, tx, o.getNewTargetID(pipeline), isBackfilled); err != nil {
			return err
		}
		if o.command == commandCutover && pipeline.Shadow == nil {
			if err := store.RequestResync(ctx, tx, pipeline.State.ID, state.ReasonCutover); err != nil {
				return err
			}
		}
		next := o.buildNextState(pipeline, now)
		if next.NeedsHistory {
			next.HistoryMirrors = change.mirrors.selectTables(pipeline)
		}
		if i == 0 && pipeline.Shadow != nil {
			next.PostSwapStatements = change.postSwapStatements
		}
		if err := store.SavePipeline(ctx, tx, next); err != nil {
			return err
		}
	}
	return nil
}

// getNewTargetID identifies the target that the pipeline gains, or keeps, in its next phase.
func (o *operation) getNewTargetID(pipeline *plan.Pipeline) string {
	if o.command == commandCutover && pipeline.Shadow != nil {
		return plan.FormatOldTableID(pipeline.State)
	}
	return pipeline.State.ID
}

// buildNextState returns the pipeline's state after the phase change. now is the server's time in microseconds.
func (o *operation) buildNextState(pipeline *plan.Pipeline, now int64) state.Pipeline {
	next := pipeline.State
	next.Phase = o.command.findTransition(pipeline).nextPhase
	// The graph can predate the end of an earlier cutover's history, which has been waited for.
	next.MarkHistoryRecorded()
	isSwapped := pipeline.Shadow != nil
	if o.command == commandCutover {
		next.CutoverTime = now
		next.NeedsHistory = isSwapped
		next.HistoryLoss = ""
	}
	if isSwapped {
		next.NeedsRepublish = true
		next.ShadowTableID = pipeline.Table().ID
	}
	return next
}
