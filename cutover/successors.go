package cutover

import (
	"context"

	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/xslices"
)

// planSuccessors returns the successors of each group. It changes nothing.
func (o *operation) planSuccessors(ctx context.Context, groups []swapGroup) ([]*pgswap.Successors, error) {
	var planned []*pgswap.Successors
	for _, group := range groups {
		pairs := xslices.Map(group, (*plan.Pipeline).NewSwapPair)
		successors, err := pgswap.PlanSuccessors(ctx, o.scope.Postgres, pairs)
		if err != nil {
			return nil, err
		}
		planned = append(planned, successors)
	}
	return planned, nil
}

// buildSuccessors builds the materialized views and routines of each group on its shadow tables.
// It precedes the sync triggers, so that a long build neither slows the application's writes nor delays the masters'.
func (o *operation) buildSuccessors(
	ctx context.Context, runner *engine.Runner, groups []swapGroup,
) ([]*pgswap.Successors, error) {
	// A leftover that also reads one of these tables would be planned as if it were the user's.
	isDropped, err := pgswap.DropAllLeftovers(ctx, o.scope.Postgres)
	if err != nil {
		return nil, err
	}
	if !isDropped {
		return nil, pgswap.ErrLeftoverLocked
	}
	planned, err := o.planSuccessors(ctx, groups)
	if err != nil {
		return nil, err
	}
	for i, successors := range planned {
		if successors.IsEmpty() {
			continue
		}
		if err := o.buildGroupSuccessors(ctx, runner, groups[i], successors); err != nil {
			return nil, err
		}
	}
	return planned, nil
}

func (o *operation) buildGroupSuccessors(
	ctx context.Context, runner *engine.Runner, group swapGroup, successors *pgswap.Successors,
) error {
	shadowTargets := listShadowTargets(group)
	resume, err := runner.Pause(ctx, shadowTargets...)
	if err != nil {
		return err
	}
	err = successors.Create(ctx, &o.budget)
	resume()
	if err != nil {
		return err
	}
	// The shadow tables must have every write that an earlier REFRESH of an original has read.
	if err := runner.CatchUp(ctx, shadowTargets); err != nil {
		return err
	}
	if err := successors.Load(ctx); err != nil {
		return err
	}
	return runner.CatchUp(ctx, shadowTargets)
}
