package lifecycle

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"onesource/internal/mysql/mysqltable"
	"onesource/internal/plan"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// SyncIdentities converts each table's history to the table's current names, types and key, and stores that identity.
// The leader calls it before it builds a graph. Every correction checks the stored identity under its lock,
// so DDL between the two is detected.
func SyncIdentities(ctx context.Context, scope *plan.Scope) error {
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return err
	}
	for _, pipeline := range stored.Pipelines {
		if pipeline.Definition.Table == nil {
			continue
		}
		if err := syncIdentity(ctx, scope, pipeline); err != nil {
			return fmt.Errorf("converting the history of %s: %w", pipeline.Definition.Ref(), err)
		}
	}
	return nil
}

func syncIdentity(ctx context.Context, scope *plan.Scope, pipeline state.Pipeline) error {
	table, err := scope.GetTableCatalog().LookupTable(ctx, pipeline.Names.Schema, plan.GetLiveTableName(pipeline))
	if err != nil {
		return err
	}
	if table == nil || table.Key == nil {
		return nil // the builder stops the pipeline
	}
	if scope.Postgres == nil {
		return syncMySQLIdentity(ctx, scope, pipeline, table)
	}
	return syncPostgresIdentity(ctx, scope, pipeline, table)
}

func syncMySQLIdentity(ctx context.Context, scope *plan.Scope, pipeline state.Pipeline, table *schema.Table) error {
	identity := mysqltable.DescribeIdentity(table)
	if reflect.DeepEqual(identity, pipeline.Identity) {
		return nil
	}
	if err := scope.NewMySQLHistory(pipeline).FollowSchema(ctx, &pipeline, identity); err != nil {
		return err
	}
	return scope.Store.UpdatePipeline(ctx, pipeline)
}

func syncPostgresIdentity(ctx context.Context, scope *plan.Scope, pipeline state.Pipeline, table *schema.Table) error {
	history := scope.NewPostgresHistory(pipeline)
	identity, err := history.ReadIdentity(ctx, table)
	if err != nil || reflect.DeepEqual(identity, pipeline.Identity) {
		return err
	}
	// The rest of a swap's records will have the former names and types too, so all are converted together later.
	if pipeline.NeedsHistory && isAlteredSinceSwap(pipeline, identity) {
		return nil
	}
	history.Backend, err = pgtable.WithTableSearchPath(ctx, scope.Postgres, table, nil)
	if err != nil {
		return err
	}
	schemaChange, err := history.ReadSchemaChange(ctx, pipeline.Identity, identity, table)
	if err != nil {
		return err
	}
	conversion := historyConversion{history: history, identity: identity, schemaChange: schemaChange}
	return history.Backend.RunTx(ctx, pgstate.TxOptions{Durable: true}, func(conn postgres.Conn) error {
		loss, err := conversion.convertRecords(ctx, conn, pipeline)
		if err != nil {
			return err
		}
		if loss != "" {
			slog.WarnContext(ctx, "earlier corrections can no longer be rolled back",
				"db", scope.Name, "reason", loss)
			pipeline.HistoryLoss = loss
		}
		pipeline.OwnedColumns = schemaChange.RenameColumns(pipeline.OwnedColumns)
		pipeline.Identity = identity
		return scope.Store.SavePipeline(ctx, conn, pipeline)
	})
}

type historyConversion struct {
	history      pgtable.History
	identity     state.TableIdentity
	schemaChange pgtable.SchemaChange
}

// convertRecords returns a description of the DDL if that has left the history's records without their rows.
func (c historyConversion) convertRecords(
	ctx context.Context, conn postgres.Conn, pipeline state.Pipeline,
) (loss string, err error) {
	if pipeline.CutoverTime == 0 {
		return "", nil
	}
	if isTableReplaced(pipeline, c.identity) {
		loss = fmt.Sprintf("table %s was replaced by another of its name", pipeline.Names.Table)
		return loss, c.history.SupersedeAll(ctx, conn)
	}
	lostKeyColumn, err := c.history.FollowSchema(ctx, conn, c.schemaChange, pipeline.OwnedColumns)
	if err != nil || lostKeyColumn == "" {
		return "", err
	}
	return fmt.Sprintf("key column %s of %s was dropped or recomputed", lostKeyColumn, pipeline.Names.Table), nil
}

// isAlteredSinceSwap reports whether the live table differs from its stored identity by more than a swap changes.
func isAlteredSinceSwap(pipeline state.Pipeline, current state.TableIdentity) bool {
	former := pipeline.Identity
	if former.TableID == 0 {
		return false
	}
	isAltered := func(column state.ColumnIdentity) bool {
		return !slices.ContainsFunc(current.Columns, func(other state.ColumnIdentity) bool {
			other.Number = column.Number
			return reflect.DeepEqual(other, column)
		})
	}
	return slices.ContainsFunc(former.Columns, isAltered) ||
		!slices.Equal(former.Key, current.Key) ||
		isTableReplaced(pipeline, current)
}

// isTableReplaced reports whether the live table has a new OID for a reason other than a swap or a restore.
func isTableReplaced(pipeline state.Pipeline, current state.TableIdentity) bool {
	former := pipeline.Identity
	if former.TableID == current.TableID || pipeline.Phase == state.BeforeCutover {
		return false
	}
	isSwapped := former.TableID == pipeline.ShadowTableID
	isRestored := former.HistoryID != current.HistoryID
	return !isSwapped && !isRestored
}
