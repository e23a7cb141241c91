// Package pgswap exchanges a live PostgreSQL table with its shadow table while the application runs.
//
// A swap has three steps. InstallSyncTrigger copies each write to the shadow table in the same transaction.
// WaitForOldSnapshots waits until both tables are equal in every snapshot. Script.Run then renames the tables and
// moves their dependent objects. The first and the last step each pause the application, within a PauseBudget.
// If the table has materialized views, or routines that use its row type, Successors are built before these steps.
package pgswap

import (
	"context"
	"fmt"
	"slices"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// Pair is a live table and the shadow table that is to replace it. In a rollback, the shadow table is the old table.
type Pair struct {
	ShadowTarget *pgtable.ShadowTarget
	// TargetID identifies the shadow table's rejected rows.
	TargetID string
	// RetiredName is the name that the swap gives the live table. With IsRedirect, both tables keep their names.
	RetiredName string
	IsRedirect  bool
	// Reversal is set for a rollback.
	Reversal *pgtable.Reversal
}

// LiveTable is the table that the application uses before the swap.
func (p Pair) LiveTable() *schema.Table { return p.ShadowTarget.LiveTable }

// GetFinalNames returns the names that the live table and the shadow table have after the swap.
func (p Pair) GetFinalNames() (retiredName, successorName string) {
	if p.IsRedirect {
		return p.LiveTable().Name, p.ShadowTarget.Name
	}
	return p.RetiredName, p.LiveTable().Name
}

// getTemporaryName returns the name that the live table has while the shadow table has its name.
func (p Pair) getTemporaryName() string {
	return "onesource_swap_" + postgres.FormatOID(p.LiveTable().ID)
}

func (p Pair) renderRename(oldName, newName string) string {
	return templates.RenderFragment("rename_table", struct{ Table, NewName string }{
		Table:   postgres.QuoteIdentifier(p.LiveTable().Schema, oldName),
		NewName: postgres.QuoteIdentifier(newName),
	})
}

// AnalyzeShadowTable gives the planner statistics for the shadow table before the application uses it.
func AnalyzeShadowTable(ctx context.Context, pair Pair) error {
	_, err := pair.ShadowTarget.Backend.DB.ExecScript(ctx, renderAnalyze(pair))
	return err
}

func renderAnalyze(pair Pair) string { return "ANALYZE " + pair.ShadowTarget.QuoteName() }

// ListLinkedRelations returns the OIDs of the views, routines and candidates that a swap of table alters.
func ListLinkedRelations(
	ctx context.Context, backend *pgstate.Backend, table *schema.Table, candidates []*schema.Table,
) ([]uint32, error) {
	relations, err := postgres.QueryCatalog[relation](ctx, backend.DB, renderStatic("list_linked_relations"),
		postgres.FormatOID(table.ID), postgres.FormatOIDArray(candidates...))
	if err != nil {
		return nil, err
	}
	return listOIDs(relations), nil
}

// ListAddedIndexes names the indexes that a user created on the shadow table alone. A swap keeps them.
func ListAddedIndexes(ctx context.Context, backend *pgstate.Backend, pair Pair) ([]string, error) {
	query := renderStatic("list_added_indexes")
	return postgres.QueryStatements(ctx, backend.DB, query, postgres.FormatOID(pair.ShadowTarget.ID))
}

// ChooseRetiredName returns the name that a swap gives the table. It avoids the tables that earlier jobs retired.
func ChooseRetiredName(ctx context.Context, backend *pgstate.Backend, schemaName, tableName string) (string, error) {
	query := renderStatic("list_retired_tables")
	retiredNames, err := postgres.QueryStatements(ctx, backend.DB, query, retiredTrigger, schemaName)
	if err != nil {
		return "", err
	}
	return findUnusedName(tableName, retiredNames), nil
}

func findUnusedName(tableName string, usedNames []string) string {
	name := config.AppendSuffix(tableName, "_old")
	for number := 2; slices.Contains(usedNames, name); number++ {
		name = config.AppendSuffix(tableName, fmt.Sprint("_old_", number))
	}
	return name
}

// relation is a table or view that a swap locks.
type relation struct {
	ID uint32 `json:"id"`
	// Name is quoted and qualified.
	Name string `json:"name"`
	// ViewOwner is set only for a plain view.
	ViewOwner string `json:"view_owner"`
	// MaterializedViewSchema is set only for a materialized view.
	MaterializedViewSchema string `json:"materialized_view_schema"`
}

func (r relation) isMaterializedView() bool { return r.MaterializedViewSchema != "" }

func (r relation) isTable() bool { return r.ViewOwner == "" && !r.isMaterializedView() }

// renderViewLock returns a statement that takes ACCESS EXCLUSIVE on a view alone, and changes no definition.
// For a materialized view it leaves the row in pg_class as it is, as a new version of that row signals a REFRESH.
func (r relation) renderViewLock() string {
	if r.isMaterializedView() {
		return "ALTER MATERIALIZED VIEW " + r.Name + " SET SCHEMA " + r.MaterializedViewSchema
	}
	return "ALTER VIEW " + r.Name + " OWNER TO " + r.ViewOwner
}

func listOIDs(relations []relation) []uint32 {
	return xslices.Map(relations, func(r relation) uint32 { return r.ID })
}
