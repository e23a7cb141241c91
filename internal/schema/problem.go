package schema

import (
	"errors"
	"strings"

	"onesource/internal/errs"
)

const jobFileHint = "Correct the job file."

// ExplainSQLError turns a server's rejection of sql, an expression from the job file, into a Problem that quotes it.
// Errors other than a Problem or a RowError are returned unchanged.
func ExplainSQLError(err error, table *Table, sql string) error {
	if problem, ok := errors.AsType[*errs.Problem](err); ok {
		return newExpressionProblem(table, sql, problem.Message)
	}
	if rowErr, ok := errors.AsType[*errs.RowError](err); ok {
		return newExpressionProblem(table, sql, rowErr.Reason)
	}
	return err
}

func newExpressionProblem(table *Table, sql, reason string) *errs.Problem {
	singleLine := strings.Join(strings.Fields(sql), " ")
	return errs.NewProblem(table.DB, jobFileHint, "table %s: %s: %s", table.Name, singleLine, reason)
}

// NewMissingIndexWarning returns the warning for match columns that no index covers.
func NewMissingIndexWarning(table *Table, columns []Column) *errs.Problem {
	const format = "table %s has no index on %s, so each change causes a full table scan"
	return errs.NewProblem(table.DB, "Create the index.", format, table.Name, joinColumnNames(columns)).AsWarning()
}
