package lifecycle

import (
	"context"
	"errors"

	"onesource/internal/plan"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

// ExpireHistory deletes the records that are older than the job's retention.
func ExpireHistory(ctx context.Context, graph *plan.Graph) error {
	retention := graph.Scope.Job.History.Retention()
	if retention <= 0 {
		return nil
	}
	var failures []error
	for _, pipeline := range graph.Pipelines {
		if pipeline.State.Definition.Table != nil {
			history := graph.Scope.NewHistory(pipeline.State)
			failures = append(failures, history.DeleteBefore(ctx, rule.GetExpiryTime(retention, pipeline.State)))
		}
	}
	return errors.Join(failures...)
}

// VisitHistories calls visit for each selected table. It needs neither the masters nor stored state,
// so it works after a teardown. The table is nil if it has been dropped.
func VisitHistories(ctx context.Context, scope *plan.Scope, visit func(rule.History, *schema.Table) error) error {
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return err
	}
	scope.LogAbsent(stored.ListAbsentEdits())
	for _, configured := range stored.Configured {
		definition := configured.Definition
		if definition.Table == nil || !scope.IsSelected(definition) {
			continue
		}
		pipeline, isStored := stored.FindPipeline(configured.ID)
		names := &pipeline.Names
		if !isStored {
			names.Schema, names.Table, err = scope.GetTableCatalog().ResolveTableName(ctx, definition.Table.Table)
			if err != nil {
				return err
			}
		}
		table, err := scope.GetTableCatalog().LookupTable(ctx, names.Schema, names.Table)
		if err != nil {
			return err
		}
		if err := visit(scope.NewHistoryReader(pipeline), table); err != nil {
			return err
		}
	}
	return nil
}
