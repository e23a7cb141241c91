package lifecycle

import (
	"context"
	"errors"
	"strings"

	"onesource/internal/plan"
	"onesource/internal/state"
)

// TeardownOptions says what a teardown removes beyond slots, publications and state.
type TeardownOptions struct {
	AbsentSelection
	DropHistory bool
}

type teardown struct {
	scope       *plan.Scope
	instanceID  string
	keepHistory bool
}

// RemovePipelines deletes the selected pipelines. It never drops a table that the application has used.
// The next graph then releases their mirrors, and DropUnusedSources their slots.
func RemovePipelines(ctx context.Context, scope *plan.Scope, options TeardownOptions) error {
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return err
	}
	selected, err := options.SelectPipelines(scope, stored)
	if err != nil {
		return err
	}
	t := teardown{scope: scope, instanceID: stored.InstanceID, keepHistory: !options.DropHistory}
	if err := t.checkDroppable(ctx, selected); err != nil {
		return err
	}
	for _, pipeline := range selected {
		scope.MarkChanged(ctx)
		if err := t.removePipeline(ctx, pipeline); err != nil {
			return err
		}
	}
	return nil
}

func (t teardown) checkDroppable(ctx context.Context, pipelines []state.Pipeline) error {
	// The successors that an interrupted cutover left depend on its shadow table.
	if _, err := DropSwapObjects(ctx, t.scope, nil); err != nil {
		return err
	}
	var problems []error
	for _, pipeline := range pipelines {
		if plan.HasNewTable(pipeline) {
			problems = append(problems, t.scope.NewShadowTable(pipeline).CheckDroppable(ctx))
		}
	}
	return errors.Join(problems...)
}

func (t teardown) removePipeline(ctx context.Context, pipeline state.Pipeline) error {
	if pipeline.Definition.Table != nil {
		if err := t.releaseTable(ctx, pipeline); err != nil {
			return err
		}
	}
	store := t.scope.Store
	targets, err := store.ListTargets(ctx)
	if err != nil {
		return err
	}
	err = store.RunFenced(ctx, state.Durable, func(tx state.Querier) error {
		for _, target := range targets {
			if !strings.HasPrefix(target.ID, pipeline.ID) {
				continue
			}
			if err := store.DeleteTarget(ctx, tx, target.ID); err != nil {
				return err
			}
		}
		// An in_place table that was never cut over has acknowledgements, but no target.
		if err := store.DeleteTarget(ctx, tx, pipeline.ID); err != nil {
			return err
		}
		if err := store.DeleteStatistics(ctx, tx, pipeline.ID); err != nil {
			return err
		}
		return store.DeletePipeline(ctx, tx, pipeline.ID)
	})
	if err != nil {
		return err
	}
	return store.DeletePause(ctx, pipeline.ID)
}

// releaseTable finishes what a swap left, and drops a new table that was never used. An old table stays.
func (t teardown) releaseTable(ctx context.Context, pipeline state.Pipeline) error {
	if err := DropWriteTrigger(ctx, t.scope, pipeline.ID); err != nil {
		return err
	}
	if err := completeStoredSwap(ctx, t.scope, pipeline); err != nil {
		return err
	}
	if err := runPostSwapStatements(ctx, t.scope, pipeline); err != nil {
		return err
	}
	if err := t.scope.ReleaseStaging(ctx, pipeline, t.instanceID); err != nil {
		return err
	}
	if plan.HasNewTable(pipeline) {
		if err := t.scope.NewShadowTable(pipeline).Drop(ctx); err != nil {
			return err
		}
	}
	if t.keepHistory {
		return nil
	}
	return t.scope.NewHistory(pipeline).DeleteRecords(ctx)
}

// DropState drops the state of a scope that has no pipeline and no source left. The record of commands stays with the
// history.
func DropState(ctx context.Context, scope *plan.Scope, options TeardownOptions) error {
	history := scope.NewJobHistory()
	keepHistory := !options.DropHistory
	if err := history.DropAll(ctx, keepHistory); err != nil {
		return err
	}
	hasHistory, err := history.HasTable(ctx)
	if err != nil {
		return err
	}
	if err := scope.Store.DropTables(ctx); err != nil {
		return err
	}
	if !hasHistory {
		if err := scope.Store.DropCommands(ctx); err != nil {
			return err
		}
	}
	return scope.Store.DropSchema(ctx)
}
