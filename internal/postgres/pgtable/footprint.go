package pgtable

import (
	"context"
	"strconv"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// ListDependencies describes the user-defined types and functions that a shadow table of table would also depend on.
func ListDependencies(ctx context.Context, backend *pgstate.Backend, table *schema.Table) ([]string, error) {
	return postgres.QueryStatements(ctx, backend, renderQuery("table_dependencies"), postgres.FormatOID(table.ID))
}

// MeasureSize returns the bytes of the table and its indexes, which is about what its shadow table needs.
func (r *Rule) MeasureSize(ctx context.Context) (int64, error) {
	const query = "SELECT coalesce(pg_total_relation_size($1::oid), 0)"
	size, err := postgres.QueryValue(ctx, r.backend, query, postgres.FormatOID(r.Table.ID))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(size, 10, 64)
}
