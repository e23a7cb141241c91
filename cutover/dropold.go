package cutover

import (
	"context"

	"onesource/internal/plan"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// dropOldTables drops the pipelines' old tables, and runs saveState in the same durable transaction. It never waits for
// a table while it holds state rows, or another table, on which other sessions would block.
func dropOldTables(
	ctx context.Context, scope *plan.Scope, pipelines []*plan.Pipeline, saveState func(state.Querier) error,
) error {
	var oldTables []*pgtable.ShadowTable
	var lockedTables []*schema.Table
	for _, pipeline := range pipelines {
		if pipeline.State.Names.Retired == "" {
			continue
		}
		old := scope.NewShadowTable(pipeline.State)
		table, err := scope.Postgres.DB.LookupTable(ctx, pipeline.State.Names.Schema, old.Name)
		if err != nil {
			return err
		}
		if table != nil && table.ID == old.ID {
			oldTables = append(oldTables, old)
			lockedTables = append(lockedTables, table)
		}
	}
	if len(oldTables) == 0 {
		return scope.Store.RunFenced(ctx, state.Durable, saveState)
	}
	dropAndSave := func(conn postgres.Conn) error {
		for _, old := range oldTables {
			if err := old.DropByName(ctx, conn); err != nil {
				return err
			}
		}
		return saveState(conn)
	}
	return pgswap.RunWithExclusiveLocks(ctx, scope.Postgres, "dropping old tables", lockedTables, dropAndSave)
}
