package postgres

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestClassifyError_ReportsClassCodeAndDetail(t *testing.T) {
	cases := []struct {
		code            string
		isExpectedClass func(error) bool
	}{
		{code: "08006", isExpectedClass: errs.IsTransient},
		{code: DeadlockDetected, isExpectedClass: errs.IsTransient},
		{code: DiskFull, isExpectedClass: errs.IsTransient},
		{code: LockNotAvailable, isExpectedClass: errs.IsTransient},
		{code: "2BP01", isExpectedClass: errs.Is[*errs.Problem]},
		{code: InsufficientPrivilege, isExpectedClass: errs.Is[*errs.Problem]},
		{code: DivisionByZero, isExpectedClass: errs.Is[*errs.RowError]},
		{code: UniqueViolation, isExpectedClass: errs.Is[*errs.RowError]},
		{code: "P0001", isExpectedClass: errs.Is[*errs.RowError]},
	}
	for _, testCase := range cases {
		serverErr := &pgconn.PgError{Code: testCase.code, Message: "failed", Detail: "first\nsecond"}
		err := Conn{dbName: "erp"}.ClassifyError(serverErr)
		assert.True(t, testCase.isExpectedClass(err), "%s gave %T", testCase.code, err)
		assert.ErrorContains(t, err, "failed (SQLSTATE "+testCase.code+"): first; second")
		assert.Equal(t, testCase.code, GetSQLState(err))
	}
}

func TestClassifyError_TreatsNetworkErrorAsTransient(t *testing.T) {
	conn := Conn{dbName: "erp"}
	err := conn.ClassifyError(io.ErrUnexpectedEOF)
	assert.EqualError(t, err, "erp: unexpected EOF")
	assert.True(t, errs.IsTransient(err))
	assert.NoError(t, conn.ClassifyError(nil))
}

func TestClassifyError_MarksConflicts(t *testing.T) {
	expectedConflicts := map[string]bool{
		UniqueViolation:     true,
		ExclusionViolation:  true,
		ForeignKeyViolation: true,
		CheckViolation:      false,
		DivisionByZero:      false,
	}
	for code, expected := range expectedConflicts {
		var rowErr *errs.RowError
		require.ErrorAs(t, Conn{}.ClassifyError(&pgconn.PgError{Code: code}), &rowErr)
		assert.Equal(t, expected, rowErr.IsConflict, code)
	}
}

func TestClassifyError_PrefersServerHint(t *testing.T) {
	var problem *errs.Problem
	require.ErrorAs(t, Conn{}.ClassifyError(&pgconn.PgError{Code: UndefinedFunction, Hint: "Add a cast."}), &problem)
	assert.Equal(t, "Add a cast.", problem.Hint)
}

func TestFormatServerError_OmitsFailingRow(t *testing.T) {
	for _, code := range []string{NotNullViolation, CheckViolation, WithCheckOptionViolation} {
		serverErr := &pgconn.PgError{Code: code, Message: "violated", Detail: "Failing row contains (1, s3cret)."}
		assert.Equal(t, "violated (SQLSTATE "+code+")", FormatServerError(serverErr))
	}
}

func TestClassifyInputError_ConvertsOnlySyntaxErrors(t *testing.T) {
	db := &DB{}
	syntaxErr := Conn{}.ClassifyError(&pgconn.PgError{Code: SyntaxError, Message: "ltree syntax error"})
	var rowErr *errs.RowError
	require.ErrorAs(t, db.ClassifyInputError(syntaxErr), &rowErr)
	assert.Equal(t, "ltree syntax error (SQLSTATE 42601)", rowErr.Reason)

	privilegeErr := Conn{}.ClassifyError(&pgconn.PgError{Code: InsufficientPrivilege})
	assert.Same(t, privilegeErr, db.ClassifyInputError(privilegeErr))
}

func TestClassifyError_BlamesRowOnlyForKnownCodeOrFunction(t *testing.T) {
	const trigger = "PL/pgSQL function guard() line 3 at RAISE"
	const doBlock = "PL/pgSQL function inline_code_block line 3 at RAISE"
	const raise = "exec_stmt_raise"
	cases := []struct {
		serverErr  pgconn.PgError
		isRowError bool
		isBlocked  bool
	}{
		{serverErr: pgconn.PgError{Code: "ZZ001"}},
		{serverErr: pgconn.PgError{Code: "26000"}},
		{serverErr: pgconn.PgError{Code: "54000"}, isRowError: true},
		{serverErr: pgconn.PgError{Code: "20000", Where: trigger}, isRowError: true},
		{serverErr: pgconn.PgError{Code: DiskFull, Where: trigger}},
		{serverErr: pgconn.PgError{Code: LockNotAvailable, Where: trigger}, isBlocked: true},
		{serverErr: pgconn.PgError{Code: LockNotAvailable, Where: doBlock, Routine: raise}, isBlocked: true},
		{serverErr: pgconn.PgError{Code: LockNotAvailable, Where: trigger, Routine: raise}, isRowError: true},
		{serverErr: pgconn.PgError{Code: InsufficientPrivilege, Where: trigger, Routine: raise}, isRowError: true},
		{serverErr: pgconn.PgError{Code: "XX000", File: "plpy_elog.c"}, isRowError: true},
	}
	for _, testCase := range cases {
		err := Conn{}.ClassifyError(&testCase.serverErr)
		assert.Equal(t, testCase.isRowError, errs.Is[*errs.RowError](err), "%+v", testCase)
		assert.Equal(t, !testCase.isRowError, errs.IsTransient(err), "%+v", testCase)
		assert.Equal(t, testCase.isBlocked, IsBlocked(err), "%+v", testCase)
	}
}

func TestFormatServerError_TruncatesQuotedValue(t *testing.T) {
	value := strings.Repeat("值", 1<<20)
	message := FormatServerError(&pgconn.PgError{Code: "22P02", Message: value, Detail: value})
	assert.Less(t, len(message), 10_000)
	assert.True(t, utf8.ValidString(message))
	assert.Contains(t, message, "... (SQLSTATE 22P02)")
}
