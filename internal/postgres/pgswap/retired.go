package pgswap

import (
	"context"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/schema"
)

// IsRetired reports whether table has the guard trigger that the job's swap puts on the table that it retires.
func IsRetired(ctx context.Context, backend *pgstate.Backend, table *schema.Table) (bool, error) {
	const query = "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1::oid AND tgfoid = to_regproc($2))"
	function := backend.QualifyName(guardFunction)
	hasGuard, err := postgres.QueryValue(ctx, backend, query, postgres.FormatOID(table.ID), function)
	return hasGuard == "t", err
}
