package cutover

import (
	"context"
	"errors"

	"onesource/internal/approval"
	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

// ApprovedHold is a master change that an approval has applied.
type ApprovedHold struct {
	ID string `json:"id"`
	// RowCount is the number of live rows that the hold was counted with.
	RowCount int64 `json:"rows"`
	// HasEnded is set if the hold had ended before the command.
	HasEnded bool `json:"ended,omitempty"`
}

var approveCommand = engine.Command[[]int64, []ApprovedHold]{Name: "approve", Run: approveHolds}

// Approve applies the holds with holdIDs, and returns once the live tables that are not paused have their values.
func Approve(ctx context.Context, scope *plan.Scope, holdIDs []int64) ([]ApprovedHold, error) {
	return approveCommand.Execute(ctx, scope, holdIDs)
}

func approveHolds(ctx context.Context, leader *engine.Leader, holdIDs []int64) ([]ApprovedHold, error) {
	approved := xslices.Map(holdIDs, func(id int64) ApprovedHold {
		return ApprovedHold{ID: approval.FormatID(leader.Scope.Name, id), HasEnded: true}
	})
	err := leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		if err := checkTablesRun(runner.Graph); err != nil {
			return engine.Done, err
		}
		// The master may have restored the rows while no leader ran.
		if err := runner.ReviewChanges(ctx); err != nil {
			return engine.Done, err
		}
		for i, id := range holdIDs {
			hold, isHeld, err := runner.Store.FindHold(ctx, id)
			if err != nil {
				return engine.Done, err
			}
			if !isHeld || !hold.IsOpen {
				continue
			}
			leader.Scope.MarkChanged(ctx)
			approved[i].HasEnded = false
			approved[i].RowCount = max(approved[i].RowCount, hold.LiveRowCount)
			if err := runner.ApproveHold(ctx, hold); err != nil {
				return engine.Done, err
			}
		}
		runner.Start()
		return engine.Done, runner.Converge(ctx, listRunningLiveTables(runner.Graph))
	})
	if err != nil {
		return nil, err
	}
	return approved, nil
}

// checkTablesRun returns the error of each stopped table, whose mirrors an approval could not write.
func checkTablesRun(graph *plan.Graph) error {
	var failures []error
	for _, pipeline := range graph.Pipelines {
		if pipeline.State.Definition.Table != nil {
			failures = append(failures, pipeline.Err)
		}
	}
	return errors.Join(failures...)
}

func listRunningLiveTables(graph *plan.Graph) []*plan.Target {
	var targets []*plan.Target
	for _, pipeline := range graph.ListSelected() {
		if pipeline.State.IsLive() && !pipeline.IsPaused && !pipeline.AwaitsMirrorBackfill() {
			targets = append(targets, pipeline.Main)
		}
	}
	return targets
}
