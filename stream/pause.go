package stream

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	pausePollInterval = 100 * time.Millisecond
	// pauseTimeout is above the time in which a frozen leader loses its lease.
	pauseTimeout = 3 * state.FrozenTimeout
)

// migrateCommand does only what every new leader does: it upgrades the state.
var migrateCommand = engine.Command[struct{}, struct{}]{
	Name: "migrate",
	Run:  func(context.Context, *engine.Leader, struct{}) (struct{}, error) { return struct{}{}, nil },
}

// EnsureMigrated upgrades state of an earlier format, for a command that writes to it without the lease.
func EnsureMigrated(ctx context.Context, scope *plan.Scope) error {
	if !scope.Store.NeedsMigration() {
		return nil
	}
	_, err := migrateCommand.Execute(ctx, scope, struct{}{})
	return err
}

// Pause returns once nothing writes to the targets of the selected pipelines, and names those. It waits for no other
// command. The pause lasts until Resume, whichever process leads.
func Pause(ctx context.Context, scope *plan.Scope) ([]string, error) {
	pipelines, err := listSelectedPipelines(ctx, scope)
	if err != nil {
		return nil, err
	}
	if err := EnsureMigrated(ctx, scope); err != nil {
		return nil, err
	}
	for _, pipeline := range pipelines {
		if err := scope.Store.AddPause(ctx, scope.Store, pipeline.ID); err != nil {
			return nil, err
		}
		scope.MarkChanged(ctx)
	}
	return listNames(pipelines), waitUntilPaused(ctx, scope, pipelines)
}

// waitUntilPaused need not wait if there is no leader, as the next one reads the pauses before it writes.
func waitUntilPaused(ctx context.Context, scope *plan.Scope, pipelines []state.Pipeline) error {
	deadline := time.Now().Add(pauseTimeout)
	logTime := time.Now().Add(2 * time.Second)
	return retry.Poll(ctx, pausePollInterval, func() (bool, error) {
		pauses, err := scope.Store.ListPauses(ctx)
		if err != nil {
			return false, err
		}
		isPending := func(pipeline state.Pipeline) bool {
			return slices.Contains(pauses, state.Pause{PipelineID: pipeline.ID, IsApplied: false})
		}
		if !slices.ContainsFunc(pipelines, isPending) {
			return true, nil
		}
		leader, err := scope.Store.DescribeLeader(ctx)
		if leader == "" || err != nil {
			return true, err
		}
		if time.Now().After(deadline) {
			const hint = "The pause is saved. See why in onesource status, or stop that process."
			return false, errs.NewProblem(scope.Name, hint,
				"the leader (%s) has not confirmed the pause within %v", leader, pauseTimeout)
		}
		if time.Now().After(logTime) {
			slog.Info("waiting for the leader to confirm the pause", "db", scope.Name, "leader", leader)
			logTime = deadline
		}
		return false, nil
	})
}

// Resume ends the pause of the selected pipelines, and names those. The leader then applies their queued changes.
func Resume(ctx context.Context, scope *plan.Scope) ([]string, error) {
	pipelines, err := listSelectedPipelines(ctx, scope)
	if err != nil {
		return nil, err
	}
	if scope.Store.NeedsMigration() {
		return listNames(pipelines), nil
	}
	for _, pipeline := range pipelines {
		if err := scope.Store.DeletePause(ctx, pipeline.ID); err != nil {
			return nil, err
		}
		scope.MarkChanged(ctx)
	}
	return listNames(pipelines), nil
}

// listSelectedPipelines accepts an edited job file, which must not stand in the way of a pause.
func listSelectedPipelines(ctx context.Context, scope *plan.Scope) ([]state.Pipeline, error) {
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return nil, err
	}
	scope.LogAbsent(stored.ListAbsentEdits())
	selected := slices.DeleteFunc(stored.Pipelines, func(pipeline state.Pipeline) bool {
		definition, isConfigured := stored.FindConfigured(pipeline.ID)
		return !isConfigured || !scope.IsSelected(definition)
	})
	if len(selected) == 0 {
		return nil, errs.NewProblem(scope.Name, "Run onesource backfill.", "no selected pipeline has been backfilled")
	}
	return selected, nil
}

func listNames(pipelines []state.Pipeline) []string {
	var names []string
	for _, pipeline := range pipelines {
		names = append(names, pipeline.Definition.Ref().String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
