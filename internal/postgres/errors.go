package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"onesource/internal/errs"
)

// The SQLSTATE codes that onesource handles, under the names in PostgreSQL's errcodes.txt.
const (
	DivisionByZero               = "22012"
	NotNullViolation             = "23502"
	ForeignKeyViolation          = "23503"
	UniqueViolation              = "23505"
	CheckViolation               = "23514"
	ExclusionViolation           = "23P01"
	SerializationFailure         = "40001"
	DeadlockDetected             = "40P01"
	InsufficientPrivilege        = "42501"
	SyntaxError                  = "42601"
	UndefinedObject              = "42704"
	UndefinedFunction            = "42883"
	WithCheckOptionViolation     = "44000"
	DiskFull                     = "53100"
	ObjectNotInPrerequisiteState = "55000"
	LockNotAvailable             = "55P03"
	QueryCanceled                = "57014"
	UndefinedFile                = "58P01"
)

// GetSQLState returns the SQLSTATE of the server error in err's chain, or "" if there is none.
func GetSQLState(err error) string {
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return serverErr.Code
	}
	return ""
}

func getSQLStateClass(code string) string {
	return code[:min(2, len(code))]
}

// isRaisedByFunction reports whether a function's own statement, such as RAISE, chose the error. Its SQLSTATE then
// says nothing about the server. The fields File and Routine locate the error in the server's source.
func isRaisedByFunction(serverErr *pgconn.PgError) bool {
	// A function that reports a full disk describes the server, and no other row would fare better.
	if serverErr.Code == DiskFull {
		return false
	}
	switch serverErr.File {
	case "plpy_elog.c", "plperl.c", "pltcl.c":
		return true
	}
	// A DO block is onesource's own statement.
	innermostContext, _, _ := strings.Cut(serverErr.Where, "\n")
	return serverErr.Routine == "exec_stmt_raise" && !strings.Contains(innermostContext, "inline_code_block")
}

// getServerCondition is GetSQLState, but returns "" for an error that a function raised.
func getServerCondition(err error) string {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || isRaisedByFunction(serverErr) {
		return ""
	}
	return serverErr.Code
}

// IsBlocked reports whether a statement ended in a lock timeout, a deadlock or a cancellation.
func IsBlocked(err error) bool {
	code := getServerCondition(err)
	return code == LockNotAvailable || code == DeadlockDetected || code == QueryCanceled
}

// IsStatementTimeout reports whether a statement was canceled, as statement_timeout does.
func IsStatementTimeout(err error) bool {
	return getServerCondition(err) == QueryCanceled
}

// ClassifyError converts a driver error to a class of package errs: a Problem, a RowError or else a transient error.
// The result wraps err. It returns nil for nil.
func (c Conn) ClassifyError(err error) error {
	if err == nil {
		return nil
	}
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return fmt.Errorf("%s: %w", c.dbName, err)
	}
	if isRaisedByFunction(serverErr) {
		return newRowError(serverErr, err)
	}
	switch getSQLStateClass(serverErr.Code) {
	// Connection, transaction state, rollback, resources, object state, operator, system, snapshot, internal.
	case "08", "25", "40", "53", "55", "57", "58", "72", "XX":
	// Unsupported feature, dependent objects, catalog name, schema name, syntax or access rule.
	case "0A", "2B", "3D", "3F", "42":
		return &errs.Problem{DB: c.dbName, Message: FormatServerError(serverErr), Hint: chooseHint(serverErr), Err: err}
	// Cardinality, data exception, constraint, triggered change, check option, program limit, PL/pgSQL.
	case "21", "22", "23", "27", "44", "54", "P0":
		return newRowError(serverErr, err)
	// Any other error is a row's only if it has a context: it arose in a trigger, a function or the input of a value.
	default:
		if serverErr.Where != "" {
			return newRowError(serverErr, err)
		}
	}
	return fmt.Errorf("%s: %w%s", c.dbName, err, formatDetail(serverErr))
}

func newRowError(serverErr *pgconn.PgError, err error) error {
	return &errs.RowError{Reason: FormatServerError(serverErr), IsConflict: isConflict(serverErr.Code), Err: err}
}

// FormatServerError returns the server's message with its SQLSTATE and DETAIL.
func FormatServerError(serverErr *pgconn.PgError) string {
	return fmt.Sprintf("%s (SQLSTATE %s)%s", truncateText(serverErr.Message), serverErr.Code, formatDetail(serverErr))
}

// truncateText shortens a message that quotes a large value, as each rejected row stores its own.
func truncateText(text string) string {
	const maxBytes = 4 << 10
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "..."
}

// formatDetail returns the server's DETAIL on one line, after a colon, or "" if there is none to show.
func formatDetail(serverErr *pgconn.PgError) string {
	switch serverErr.Code {
	case NotNullViolation, CheckViolation, WithCheckOptionViolation:
		// The DETAIL is the whole failing row, with columns outside the job that may hold secrets.
		return ""
	}
	if serverErr.Detail == "" {
		return ""
	}
	return ": " + strings.ReplaceAll(truncateText(serverErr.Detail), "\n", "; ")
}

// chooseHint returns the next step for an error that needs an operator.
func chooseHint(serverErr *pgconn.PgError) string {
	switch {
	case serverErr.Hint != "":
		return serverErr.Hint
	case serverErr.Code == InsufficientPrivilege:
		return "Grant the missing privilege. Given a job file, onesource check --sql prints the grants for its tables."
	default:
		return "Restore or correct the object that the error names, or correct the job file."
	}
}

// isConflict reports whether a change to another row can resolve the violation.
func isConflict(code string) bool {
	return code == UniqueViolation || code == ExclusionViolation || code == ForeignKeyViolation
}

// ClassifyInputError converts a syntax error to a RowError, for a statement that is known to be valid.
// Types such as ltree report an invalid input value under that SQLSTATE.
func (db *DB) ClassifyInputError(err error) error {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if ok && serverErr.Code == SyntaxError {
		return &errs.RowError{Reason: FormatServerError(serverErr), Err: err}
	}
	return err
}
