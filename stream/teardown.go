package stream

import (
	"context"
	"slices"

	"onesource/internal/engine"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// teardownResult says how far a teardown got.
type teardownResult struct {
	// HasEmptyState is set if the service has removed the last pipeline. It cannot drop the table of its own response,
	// so it releases the lease instead.
	HasEmptyState bool
}

var teardownCommand = engine.Command[lifecycle.TeardownOptions, teardownResult]{Name: "teardown", Run: runTeardown}

// Teardown removes the selected pipelines, and with the last one the scope's slots and state.
func Teardown(ctx context.Context, scope *plan.Scope, options lifecycle.TeardownOptions) error {
	for {
		result, err := teardownCommand.Execute(ctx, scope, options)
		if err != nil || !result.HasEmptyState {
			return err
		}
	}
}

func runTeardown(
	ctx context.Context, leader *engine.Leader, options lifecycle.TeardownOptions,
) (teardownResult, error) {
	stored, err := leader.Scope.LoadState(ctx)
	if err != nil {
		return teardownResult{}, err
	}
	if stored.InstanceID == "" {
		return teardownResult{}, lifecycle.DropState(ctx, leader.Scope, options)
	}
	if err := removePipelines(ctx, leader, stored, options); err != nil {
		return teardownResult{}, err
	}
	isEmpty := false
	err = leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		isEmpty = len(runner.Graph.Pipelines) == 0
		return engine.Done, lifecycle.DropUnusedSources(ctx, runner.Graph)
	})
	if err != nil || !isEmpty {
		return teardownResult{}, err
	}
	if leader.IsService() {
		return teardownResult{HasEmptyState: true}, nil
	}
	return teardownResult{}, lifecycle.DropState(ctx, leader.Scope, options)
}

func removePipelines(
	ctx context.Context, leader *engine.Leader, stored plan.StoredState, options lifecycle.TeardownOptions,
) error {
	selected, err := options.SelectPipelines(leader.Scope, stored)
	if err != nil {
		return err
	}
	isSelected := func(pipeline *plan.Pipeline) bool {
		return slices.ContainsFunc(selected, func(other state.Pipeline) bool { return other.ID == pipeline.State.ID })
	}
	return leader.ChangeState(ctx, isSelected, func(ctx context.Context) error {
		if err := lifecycle.RemovePipelines(ctx, leader.Scope, options); err != nil {
			return err
		}
		return lifecycle.UnpublishUnusedTables(ctx, leader.Scope)
	})
}
