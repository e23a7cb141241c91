// Package backfill applies a job file and copies existing rows to its targets, in parallel chunks.
// An interrupted backfill resumes with the chunks that are not done. The package also rebuilds search indexes.
package backfill

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// Options configures a backfill.
type Options struct {
	AcceptedEdits
	// Rebuild gives document pipelines a new index.
	Rebuild bool
	// KeepOld keeps the index that a rebuild replaces.
	KeepOld bool
	// AcceptRejected lets a rebuilt index replace one that holds more of the documents.
	AcceptRejected bool
}

// Result is one target after a backfill.
type Result struct {
	Target string    `json:"target"`
	Kind   plan.Kind `json:"kind"`
	// RowCount is the source's row count when the chunks were planned. It is zero if the target was complete already.
	RowCount      int64 `json:"rows"`
	RejectedCount int64 `json:"rejected"`
}

// scopeBackfill holds the results of one scope's backfill, across the runners that it takes.
type scopeBackfill struct {
	options Options
	// rowCounts is keyed by target id.
	rowCounts map[string]int64
	results   []Result
	refusals  error
}

// Command is Run, for the service to handle.
var Command = engine.Command[Options, []Result]{
	Name:           "backfill",
	Run:            runAsLeader,
	AppliesJobFile: true,
	DefersResync:   defersResync,
}

// Run backfills every selected target of scope that is incomplete, and finishes any rebuild. It runs no preflight
// checks. If it returns ErrRebuildRefused, everything else is complete.
func Run(ctx context.Context, scope *plan.Scope, options Options) ([]Result, error) {
	return Command.Execute(ctx, scope, options)
}

func runAsLeader(ctx context.Context, leader *engine.Leader, options Options) ([]Result, error) {
	if err := checkHolds(ctx, leader); err != nil {
		return nil, errs.MarkRefused(err)
	}
	mustStop := func(pipeline *plan.Pipeline) bool { return isAffectedByApply(ctx, leader.Scope, pipeline) }
	err := leader.ChangeState(ctx, mustStop, func(ctx context.Context) error {
		if leader.IsService() {
			// This may wait for the new tables' writers, which the readers of the next runner must not.
			if err := lifecycle.PublishProposedTables(ctx, leader.Scope); err != nil {
				return err
			}
		}
		return applyJobFile(ctx, leader, options)
	})
	if errs.Is[*errs.Problem](err) && !leader.Scope.Runtime.HasChanges.Load() {
		return nil, errs.MarkRefused(err)
	}
	if err != nil {
		return nil, err
	}
	b := &scopeBackfill{options: options, rowCounts: map[string]int64{}}
	if err := leader.WithRunner(ctx, b.run); err != nil {
		return b.results, err
	}
	return b.results, b.refusals
}

// checkHolds refuses a job file under which held values would reach a live table.
func checkHolds(ctx context.Context, leader *engine.Leader) error {
	bypass, err := lifecycle.DescribeApprovalBypass(ctx, leader.Scope)
	if err != nil || bypass == "" {
		return err
	}
	return leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		return engine.Done, runner.CheckNoHolds(ctx, bypass)
	})
}

// isAffectedByApply reports whether applying the job file may drop or create something that pipeline writes to.
func isAffectedByApply(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline) bool {
	stored := pipeline.State
	if !scope.IsSelected(stored.Definition) {
		return false
	}
	if stored.Definition.Table == nil {
		return stored.RebuildIndex != ""
	}
	isUnchanged := func(definition state.Definition) bool { return definition.Encode() == stored.Definition.Encode() }
	if stored.NeedsHistory || stored.NeedsRepublish || !slices.ContainsFunc(scope.ListDefinitions(), isUnchanged) {
		return true
	}
	if pipeline.Shadow == nil {
		return false
	}
	shadow, err := scope.NewShadowTable(stored).FindTable(ctx)
	return shadow == nil || err != nil
}

// applyJobFile begins rebuilds first, because applying overwrites the definition that the live index follows.
func applyJobFile(ctx context.Context, leader *engine.Leader, options Options) error {
	if err := options.checkReviewed(ctx, leader.Scope); err != nil {
		return err
	}
	if err := discardOutdatedRebuilds(ctx, leader.Scope, options); err != nil {
		return err
	}
	if options.Rebuild {
		leader.Scope.Runtime.HasChanges.Store(true)
		if err := beginRebuilds(ctx, leader, options); err != nil {
			return err
		}
	}
	return lifecycle.Apply(ctx, leader.Scope)
}

func (b *scopeBackfill) run(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
	outcome, err := b.completeTargets(ctx, runner)
	if outcome == engine.Replan {
		return outcome, nil
	}
	// This runs after a failure too, because an unused slot retains WAL.
	return engine.Done, errors.Join(err, lifecycle.DropUnusedSources(ctx, runner.Graph))
}

// completeTargets returns engine.Replan, with no error, after it has replaced an index.
func (b *scopeBackfill) completeTargets(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
	b.results = nil
	targets, err := runner.ListTargets(runner.Graph.ListSelected()...)
	if err != nil {
		return engine.Done, err
	}
	if err := runStages(ctx, runner, targets, b.rowCounts); err != nil {
		return engine.Done, err
	}
	rebuilds, err := finishRebuilds(ctx, runner, b.options)
	if err != nil {
		return engine.Done, err
	}
	if rebuilds.hasReplacedIndex {
		return engine.Replan, nil
	}
	b.refusals = rebuilds.refusals
	selected := runner.Graph.ListSelected()
	if err := lifecycle.SyncWriteTriggers(ctx, runner.Graph, selected); err != nil {
		return engine.Done, err
	}
	if err := lifecycle.MeasureSmallTables(ctx, runner.Scope, selected); err != nil {
		return engine.Done, err
	}
	for _, t := range targets {
		rejected, err := runner.Store.CountRejectedRows(ctx, t.ID)
		if err != nil {
			return engine.Done, err
		}
		result := Result{Target: t.Name, Kind: t.Kind, RowCount: b.rowCounts[t.ID], RejectedCount: rejected.Total}
		b.results = append(b.results, result)
	}
	return engine.Done, nil
}
