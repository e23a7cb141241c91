// Package lifecycle manages a job's objects and stored state: preflight checks, applying a job file,
// reconciling the state with a graph, and teardown. Only the leader may call a function that writes.
package lifecycle

import (
	"context"
	"errors"

	"onesource/internal/config"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// Apply stores the selected definitions of the job file, and creates their empty shadow tables. It is idempotent.
func Apply(ctx context.Context, scope *plan.Scope) error {
	if err := errors.Join(checkDatabaseName(ctx, scope), scope.Store.Install(ctx)); err != nil {
		return err
	}
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return err
	}
	if err := completeSwapsBeforeEdit(ctx, scope, stored); err != nil {
		return err
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	selected := graph.ListSelected()
	_, stoppedErr := graph.ListTargets(selected...)
	if err := errors.Join(stoppedErr, plan.CheckResumed(selected)); err != nil {
		return err
	}
	if err := claimColumns(ctx, graph, stored.Pipelines); err != nil {
		return err
	}
	if err := applyApproval(ctx, scope); err != nil {
		return err
	}
	scope.MarkChanged(ctx)
	for _, pipeline := range selected {
		former, isStored := stored.FindPipeline(pipeline.State.ID)
		if isStored && former.Definition.Table != nil {
			if err := prepareEdit(ctx, scope, former, pipeline.State.Definition.Table); err != nil {
				return err
			}
		}
		if isStored && needsNewShadowTable(former, pipeline.State) {
			if err := scope.NewShadowTable(former).Drop(ctx); err != nil {
				return err
			}
		}
		if err := applyPipeline(ctx, scope.Store, pipeline); err != nil {
			return err
		}
	}
	return resetAccess(ctx, graph)
}

// prepareEdit discards what follows from the former definition of a table, if edited has another rule or on_write.
func prepareEdit(ctx context.Context, scope *plan.Scope, former state.Pipeline, edited *config.Table) error {
	applied := former.Definition.Table
	hasSameRule := applied.Where == edited.Where && encodeMasters(applied) == encodeMasters(edited)
	if !hasSameRule || applied.OnWrite != edited.OnWrite {
		if err := DisableWriteTrigger(ctx, scope, former.ID); err != nil {
			return err
		}
	}
	if hasSameRule {
		return nil
	}
	return scope.Store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		if err := scope.Store.DeleteCoverage(ctx, tx, former.ID); err != nil || !former.IsLive() {
			return err
		}
		return scope.Store.RequestResync(ctx, tx, former.ID, state.ReasonJobEdit)
	})
}

func encodeMasters(table *config.Table) string {
	return state.Definition{Table: &config.Table{Masters: table.Masters}}.Encode()
}

func needsNewShadowTable(former, proposed state.Pipeline) bool {
	isRenamed := former.Names.Shadow != proposed.Names.Shadow || former.Names.Schema != proposed.Names.Schema
	return isRenamed && proposed.Phase == state.BeforeCutover
}

func applyPipeline(ctx context.Context, store *state.Store, pipeline *plan.Pipeline) error {
	if pipeline.Rule != nil {
		if err := pipeline.History.Create(ctx); err != nil {
			return err
		}
	}
	if !hasNewTable(pipeline) {
		return store.UpdatePipeline(ctx, pipeline.State)
	}
	shadow := &pipeline.ShadowWriter.ShadowTable
	existing, err := shadow.FindTable(ctx)
	if err != nil {
		return err
	}
	if existing != nil {
		return store.UpdatePipeline(ctx, pipeline.State)
	}
	return shadow.Create(ctx, func(tx state.Querier) error {
		pipeline.State.ShadowTableID = shadow.ID
		// The followers of an earlier shadow table have missed the changes since that was dropped.
		for _, follower := range pipeline.Shadow.Followers {
			if follower.State.ID == "" {
				continue
			}
			if err := store.ScheduleResync(ctx, tx, follower.ID); err != nil {
				return err
			}
		}
		if err := store.DeleteTarget(ctx, tx, pipeline.Shadow.ID); err != nil {
			return err
		}
		return store.SavePipeline(ctx, tx, pipeline.State)
	})
}

// hasNewTable reports whether the pipeline's shadow table is one that onesource creates, and not the old table.
func hasNewTable(pipeline *plan.Pipeline) bool {
	return pipeline.Shadow != nil && pipeline.State.Phase == state.BeforeCutover
}
