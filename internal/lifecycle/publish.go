package lifecycle

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// PublishProposedTables adds the tables of the job file's selected pipelines to the change streams that exist.
func PublishProposedTables(ctx context.Context, scope *plan.Scope) error {
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	const removeOthers = false
	return publishTables(ctx, graph, removeOthers)
}

// UnpublishUnusedTables removes the tables that no stored pipeline reads from the change streams that remain.
func UnpublishUnusedTables(ctx context.Context, scope *plan.Scope) error {
	graph, err := scope.BuildGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	// The tables of a stopped pipeline are unknown, so they must stay published.
	if !graph.IsHealthy() {
		return nil
	}
	const removeOthers = true
	return publishTables(ctx, graph, removeOthers)
}

func publishTables(ctx context.Context, graph *plan.Graph, removeOthers bool) error {
	checkpoints, err := graph.Scope.Store.ListCheckpoints(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, src := range graph.Sources {
		exists := slices.ContainsFunc(checkpoints, func(c state.Checkpoint) bool { return c.DB == src.DB })
		isRead := slices.ContainsFunc(graph.SelectedTables, func(t *schema.Table) bool { return t.DB == src.DB })
		if exists && (isRead || removeOthers) {
			failures = append(failures, src.Changes.Publish(ctx, src.ListTables(), removeOthers))
		}
	}
	return errors.Join(failures...)
}
