package mysqltable

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/mysql"
)

// findTiDBLockWaitCause is findLockWaitCause for TiDB, which has no gap locks and no triggers. Besides the row, it
// locks only the entries of unique indexes, and the rows that a foreign key leads to.
func (r *Rule) findTiDBLockWaitCause(
	ctx context.Context, indexes []tableIndex, mayChange func(column string) bool,
) (string, error) {
	// TiDB lists an expression as a column with the name NULL.
	mayChangePart := func(name string) bool { return name == "NULL" || mayChange(name) }
	for _, index := range indexes {
		if index.isUnique && slices.ContainsFunc(index.columns, mayChangePart) {
			return "unique index " + index.name, nil
		}
	}
	query := templates.Render("list_foreign_key_columns", struct{}{})
	rows, err := r.backend.DB.Session().QueryStrings(ctx, query,
		r.table.Schema, r.table.Name, r.table.Schema, r.table.Name)
	for _, row := range rows {
		if mayChange(row[1]) {
			return "foreign key " + row[0], nil
		}
	}
	return "", err
}

// newTiDBLockWaitProblem refuses a table whose correction can wait for a lock while it holds its row. TiDB fails the
// transaction whose request completes a deadlock, however little the other one has done.
func (r *Rule) newTiDBLockWaitProblem(cause string) error {
	return errs.NewProblem(r.table.DB, "Remove that column from set, or drop the constraint.",
		"table %s: a correction can change the value in %s, "+
			"and TiDB could then make the application the victim of a deadlock", r.table.Name, cause)
}

// explainFullTable turns the error of a temporary table that has reached its size limit into a Problem.
func explainFullTable(dbName string, err error) error {
	const tableFullErrorNumber = 1114
	if mysql.GetErrorNumber(err) != tableFullErrorNumber {
		return err
	}
	const hint = "On TiDB, raise tidb_tmp_table_max_size. On other servers, free disk space for temporary tables."
	return errs.NewProblem(dbName, hint, "a temporary table reached its size limit: %v", err)
}
