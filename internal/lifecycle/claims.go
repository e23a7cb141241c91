package lifecycle

import (
	"context"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// checkColumnClaims refuses each column that both a selected pipeline and another job set.
func checkColumnClaims(ctx context.Context, graph *plan.Graph) error {
	if graph.Scope.Postgres == nil {
		return graph.Scope.NewMySQLBackend().CheckColumns(ctx, listStates(graph.ListSelected()))
	}
	return graph.Scope.Postgres.CheckColumns(ctx, listStates(graph.ListSelected()))
}

// claimColumns is checkColumnClaims for a proposed graph that is about to be stored, and reserves its columns.
func claimColumns(ctx context.Context, graph *plan.Graph, stored []state.Pipeline) error {
	if graph.Scope.Postgres == nil {
		return errs.MarkRefused(checkColumnClaims(ctx, graph))
	}
	return errs.MarkRefused(graph.Scope.Postgres.ClaimColumns(ctx, stored, listStates(graph.ListSelected())))
}

// reconcileColumnClaims releases the columns that the job no longer sets.
func reconcileColumnClaims(ctx context.Context, graph *plan.Graph) error {
	if graph.Scope.Postgres == nil {
		return nil
	}
	return graph.Scope.Postgres.DeclareColumns(ctx, listStates(graph.Pipelines))
}

func listStates(pipelines []*plan.Pipeline) []state.Pipeline {
	return xslices.Map(pipelines, func(pipeline *plan.Pipeline) state.Pipeline { return pipeline.State })
}
