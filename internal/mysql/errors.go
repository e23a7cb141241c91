package mysql

import (
	"errors"
	"fmt"
	"slices"

	mysqldriver "github.com/go-sql-driver/mysql"

	"onesource/internal/errs"
)

// SyntaxErrorNumber is ER_PARSE_ERROR, which also means that the server's version lacks a statement.
const SyntaxErrorNumber = 1064

// duplicateKeyErrorNumber is ER_DUP_ENTRY.
const duplicateKeyErrorNumber = 1062

// userDefinedClass is the SQLSTATE class that only SIGNAL gives, whatever error number that sets.
const userDefinedClass = "45"

// authErrors are not retried, as repeated attempts can lock the account.
var authErrors = []uint16{
	1045, 1698, // access denied
	1129, 1130, // the host is blocked, or not allowed
	1862,                   // the password has expired
	3118, 3955, 4150, 4151, // the account is locked or blocked
}

// defaultSchemaErrors mean that the URL's database cannot be selected.
var defaultSchemaErrors = []uint16{
	1044, // access to the database is denied
	1049, // unknown database
}

// accessDeniedErrors mean that the account lacks a privilege on a database, a table, a column or the server.
var accessDeniedErrors = []uint16{1044, 1142, 1143, 1227}

// transientErrors are retried whatever their SQLSTATE.
var transientErrors = []uint16{
	1203, 1226, 1461, // limits on connections, queries and prepared statements
	1205, 1213, // lock wait timeout and deadlock
	8002, 8005, 8022, 8027, 8028, 9007, // TiDB: write conflicts and concurrent DDL
	// TiDB: storage timeouts. After 9002 or 9005 the write may have committed, but every write is idempotent.
	9001, 9002, 9003, 9004, 9005,
}

// rowErrors are caused by a row's values, although their SQLSTATE class may be neither 22 nor 23.
var rowErrors = []uint16{
	1153,             // the packet is larger than max_allowed_packet
	1265, 1366, 1525, // a truncated or incorrect value
	3819, 4025, // a CHECK constraint failed
	1643, 1644, // SIGNAL in a trigger, with any SQLSTATE
	8004, 8025, // TiDB: the transaction or the row is too large
}

// statementErrors mean that a statement is invalid, although their SQLSTATE class may be neither 42 nor 21.
var statementErrors = []uint16{
	1111,       // invalid use of an aggregate function
	1267,       // illegal mix of collations
	3593, 4015, // invalid use of a window function
}

// GetErrorNumber returns the server's error number, or zero if err did not come from the server.
func GetErrorNumber(err error) uint16 {
	if serverErr, ok := errors.AsType[*mysqldriver.MySQLError](err); ok {
		return serverErr.Number
	}
	return 0
}

// IsAccessDenied reports whether a statement failed because the account lacks a privilege.
func IsAccessDenied(err error) bool {
	return slices.Contains(accessDeniedErrors, GetErrorNumber(err))
}

// IsForeignKeyViolation reports a write that a row of another table, or the lack of one, prevents.
func IsForeignKeyViolation(err error) bool {
	return slices.Contains([]uint16{1216, 1217, 1451, 1452}, GetErrorNumber(err))
}

// ClassifyConnectError maps a failed connection attempt with the server's error number to a class of package errs.
// The result keeps only the text of err, so that no caller takes it for a statement's error or its own timeout.
func (db *DB) ClassifyConnectError(number uint16, err error) error {
	switch {
	case slices.Contains(authErrors, number):
		return &errs.AuthError{DB: db.Name, Reason: err.Error()}
	case slices.Contains(defaultSchemaErrors, number):
		return errs.NewProblem(db.Name, "Correct the URL, or create the database and grant it to the user.", "%v", err)
	default:
		return &errs.UnreachableError{DB: db.Name, Err: errors.New(err.Error())}
	}
}

// classifyError maps a statement's error to a class of package errs. An error of no class is transient.
func (db *DB) classifyError(err error) error {
	if err == nil || isClassified(err) {
		return err
	}
	if errors.Is(err, mysqldriver.ErrPktTooLarge) {
		return &errs.RowError{Reason: "the row is larger than max_allowed_packet", Err: err}
	}
	serverErr, ok := errors.AsType[*mysqldriver.MySQLError](err)
	if !ok {
		return fmt.Errorf("%s: %w", db.Name, err)
	}
	class := string(serverErr.SQLState[:2])
	switch {
	case class == userDefinedClass:
		return NewRowError(err)
	case slices.Contains(transientErrors, serverErr.Number):
		return fmt.Errorf("%s: %w", db.Name, err)
	case class == "22", class == "23", slices.Contains(rowErrors, serverErr.Number):
		return NewRowError(err)
	case class == "42", class == "21", slices.Contains(statementErrors, serverErr.Number):
		return &errs.Problem{DB: db.Name, Message: formatServerError(serverErr), Hint: chooseHint(err), Err: err}
	default:
		return fmt.Errorf("%s: %w", db.Name, err)
	}
}

// NewRowError blames a row for the server error in err's chain. It returns err if there is none.
func NewRowError(err error) error {
	serverErr, ok := errors.AsType[*mysqldriver.MySQLError](err)
	if !ok {
		return err
	}
	isConflict := serverErr.Number == duplicateKeyErrorNumber
	return &errs.RowError{Reason: formatServerError(serverErr), IsConflict: isConflict, Err: serverErr}
}

// formatServerError returns the server's message with its error number and SQLSTATE.
func formatServerError(serverErr *mysqldriver.MySQLError) string {
	if serverErr.SQLState == [5]byte{} {
		return fmt.Sprintf("%s (error %d)", serverErr.Message, serverErr.Number)
	}
	return fmt.Sprintf("%s (error %d, SQLSTATE %s)", serverErr.Message, serverErr.Number, serverErr.SQLState[:])
}

func chooseHint(err error) string {
	if IsAccessDenied(err) {
		return "Grant that privilege to the user in the database's URL."
	}
	return "Make the tables, columns and SQL in the job file match the server's current schema."
}

func isClassified(err error) bool {
	return errs.Is[*errs.AuthError](err) || errs.Is[*errs.Problem](err) || errs.Is[*errs.UnreachableError](err)
}

// ClassifyInputError returns err unchanged, as an invalid value is a RowError already.
func (db *DB) ClassifyInputError(err error) error {
	return err
}
