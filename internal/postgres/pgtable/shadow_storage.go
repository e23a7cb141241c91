package pgtable

import (
	"context"

	"onesource/internal/postgres"
)

// SyncSchema applies the live table's changes of definition. Until the backfill ends, it also disables compression,
// which would be attempted again for each value that the live table holds uncompressed.
func (t *ShadowTarget) SyncSchema(ctx context.Context) error {
	if err := t.ShadowTable.SyncSchema(ctx); err != nil {
		return err
	}
	if t.IsBackfilled {
		return nil
	}
	args := append(t.formatOIDs(), postgres.FormatNameArray(t.listChangedColumns()))
	return t.alterStorage(ctx, renderQuery("shadow_plan_disable_compression"), args)
}

// FinishBackfill enables compression again and then builds the indexes, which inherit their columns' storage mode.
func (t *ShadowTarget) FinishBackfill(ctx context.Context, workers int) error {
	if err := t.alterStorage(ctx, renderQuery("shadow_plan_enable_compression"), t.formatOIDs()); err != nil {
		return err
	}
	return t.ShadowTable.FinishBackfill(ctx, workers)
}

// alterStorage runs the DDL that the catalog query returns.
func (t *ShadowTarget) alterStorage(ctx context.Context, query string, args []string) error {
	statements, err := postgres.QueryStatements(ctx, t.backend, query, args...)
	if err != nil {
		return err
	}
	return t.backend.ExecDDL(ctx, statements...)
}
