package postgres

import (
	"context"

	"onesource/internal/connect"
	"onesource/internal/schema"
	"onesource/internal/source"
)

var (
	_ source.LockInspector    = (*DB)(nil)
	_ source.RowLockInspector = (*DB)(nil)
)

var (
	blockingPIDsSQL = templates.RenderFragment("blocking_pids", struct{}{})
	// blockersOfProcess takes an application name.
	blockersOfProcess = blockerFilter{
		sessionCondition:  "pid IN (" + blockingPIDsSQL + ")",
		preparedCondition: "0 IN (" + blockingPIDsSQL + ")",
	}

	writerLocksSQL = templates.RenderFragment("writer_locks", struct{}{})
	// writersOfTable takes a table's OID. xact_start is NULL for the sessions of a role that this one cannot see.
	writersOfTable = blockerFilter{
		sessionCondition: "pid IN (SELECT pid FROM (" + writerLocksSQL + ") locks)" +
			" AND application_name <> current_setting('application_name')" +
			" AND coalesce(xact_start < now() - interval '2 seconds', true)",
		preparedCondition: "transaction::text IN (SELECT transactionid::text FROM pg_locks WHERE virtualtransaction" +
			" IN (SELECT virtualtransaction FROM (" + writerLocksSQL + ") locks))",
	}
)

// DescribeBlockers names sessions and prepared transactions, without their queries.
func (db *DB) DescribeBlockers(ctx context.Context) (string, error) {
	return db.describeBlockers(ctx, blockersOfProcess, connect.GetApplicationName())
}

// DescribeRowLockers names the open transactions that have written or locked table. The server does not list row locks.
func (db *DB) DescribeRowLockers(ctx context.Context, table *schema.Table) (string, error) {
	return db.describeBlockers(ctx, writersOfTable, FormatOID(table.ID))
}
