package mysql

import (
	"errors"
	"io"
	"testing"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func newServerError(number uint16, sqlState, message string) error {
	serverErr := &mysqldriver.MySQLError{Number: number, Message: message}
	copy(serverErr.SQLState[:], sqlState)
	return serverErr
}

func TestClassifyError_RetriesTransientErrors(t *testing.T) {
	db := &DB{Name: "staging"}
	numbers := []uint16{1205, 1213, 1226, 8002, 8005, 8022, 8027, 8028, 9001, 9002, 9003, 9004, 9005, 9007}
	for _, number := range numbers {
		assert.True(t, errs.IsTransient(db.classifyError(newServerError(number, "42000", ""))), number)
	}
	assert.True(t, errs.IsTransient(db.classifyError(io.ErrUnexpectedEOF)))

	assert.True(t, errs.IsTransient(db.classifyError(newServerError(29999, "HY000", "an unknown error"))))
	err := db.classifyError(newServerError(1114, "HY000", "The table is full"))
	assert.True(t, errs.IsTransient(err))
	assert.EqualError(t, err, "staging: Error 1114 (HY000): The table is full")
}

func TestClassifyError_ReportsRowErrorsWithCodes(t *testing.T) {
	for _, test := range []struct {
		err        error
		reason     string
		isConflict bool
	}{
		{
			err:        newServerError(1062, "23000", "Duplicate entry"),
			reason:     "Duplicate entry (error 1062, SQLSTATE 23000)",
			isConflict: true,
		},
		{err: newServerError(1406, "22001", "Data too long"), reason: "Data too long (error 1406, SQLSTATE 22001)"},
		{err: newServerError(3819, "HY000", "Check failed"), reason: "Check failed (error 3819, SQLSTATE HY000)"},
		{err: newServerError(1644, "42000", "Frozen"), reason: "Frozen (error 1644, SQLSTATE 42000)"},
		{err: newServerError(1213, "45000", "Frozen"), reason: "Frozen (error 1213, SQLSTATE 45000)"},
		{err: newServerError(1153, "", "Packet too large"), reason: "Packet too large (error 1153)"},
		{err: mysqldriver.ErrPktTooLarge, reason: "the row is larger than max_allowed_packet"},
	} {
		rowErr, ok := errors.AsType[*errs.RowError]((&DB{}).classifyError(test.err))
		require.True(t, ok, test.reason)
		assert.Equal(t, &errs.RowError{Reason: test.reason, IsConflict: test.isConflict, Err: test.err}, rowErr)
	}
}

func TestClassifyError_ReportsProblemsWithHints(t *testing.T) {
	db := &DB{Name: "shop"}
	denied := db.classifyError(newServerError(1142, "42000", "SELECT command denied"))
	assert.True(t, errs.Is[*errs.Problem](denied))
	assert.True(t, IsAccessDenied(denied))
	assert.ErrorContains(t, denied, "shop: SELECT command denied (error 1142, SQLSTATE 42000)")
	assert.ErrorContains(t, denied, "Grant that privilege")

	unknown := db.classifyError(newServerError(1054, "42S22", "Unknown column"))
	assert.Equal(t, uint16(1054), GetErrorNumber(unknown))
	assert.ErrorContains(t, unknown, "match the server's current schema")
	assert.Same(t, unknown, db.classifyError(unknown))
}

func TestClassifyConnectError(t *testing.T) {
	db := &DB{Name: "shop"}
	classify := func(number uint16) error {
		return db.ClassifyConnectError(number, newServerError(number, "28000", "rejected"))
	}
	assert.True(t, errs.Is[*errs.AuthError](classify(1045)))
	assert.True(t, errs.Is[*errs.Problem](classify(1049)))
	assert.True(t, errs.Is[*errs.UnreachableError](classify(1040)))
	assert.ErrorContains(t, classify(1045), "Error 1045 (28000): rejected")
}

func TestNewGrantProblem_QuotesAccount(t *testing.T) {
	grant := Grant{Privileges: "PROCESS", Object: "*.*", Purpose: "wait"}
	problem := newGrantProblem("shop", "cdc@corp@10.%", grant)
	assert.Equal(t, "user cdc@corp@10.% needs PROCESS on *.* to wait", problem.Message)
	assert.Equal(t, "GRANT PROCESS ON *.* TO `cdc@corp`@`10.%`;", problem.SQL)
}
