package mysql

import (
	"context"
	"slices"
	"strings"

	"onesource/internal/errs"
)

// Grant describes privileges that an account needs.
type Grant struct {
	// Privileges and Object are SQL for a GRANT statement, such as "SELECT, INSERT" and "`shop`.*".
	Privileges string
	Object     string
	// Purpose completes the sentence "the user needs the privileges to ...".
	Purpose string
}

// NewGrantProblem returns a Problem whose SQL gives grant to the session's account. If the account's name cannot be
// read, it returns that error.
func (s Session) NewGrantProblem(ctx context.Context, grant Grant) error {
	account, err := s.QueryString(ctx, "SELECT current_user()")
	if err != nil {
		return err
	}
	return newGrantProblem(s.db.Name, account, grant)
}

func newGrantProblem(dbName, account string, grant Grant) *errs.Problem {
	user, host, _ := strings.CutLast(account, "@")
	problem := errs.NewProblem(dbName, "Grant the privileges as an administrator.",
		"user %s needs %s on %s to %s", account, grant.Privileges, grant.Object, grant.Purpose)
	return problem.WithSQL("GRANT %s ON %s TO %s@%s;",
		grant.Privileges, grant.Object, QuoteIdentifier(user), QuoteIdentifier(host))
}

// CheckWritable returns a Problem with grant unless the account may create, read and write table, and run
// extraStatements, which may use its column a. The statements are only prepared, so nothing changes.
func (db *DB) CheckWritable(ctx context.Context, table string, grant Grant, extraStatements ...string) error {
	statements := slices.Concat(extraStatements, []string{
		"CREATE TABLE " + table + " (a int)",
		"SELECT a FROM " + table,
		"REPLACE INTO " + table + " VALUES (1)",
	})
	return db.CheckGrant(ctx, grant, statements...)
}

// CheckGrant returns a Problem with grant unless the account may run statements, which are only prepared.
func (db *DB) CheckGrant(ctx context.Context, grant Grant, statements ...string) error {
	for _, statement := range statements {
		err := db.prepareStatement(ctx, statement)
		if IsAccessDenied(err) {
			return db.Session().NewGrantProblem(ctx, grant)
		}
		// Other errors from the server are expected, as for a table that does not exist.
		if err != nil && GetErrorNumber(err) == 0 {
			return db.classifyError(err)
		}
	}
	return nil
}

func (db *DB) prepareStatement(ctx context.Context, statement string) error {
	prepared, err := db.pool.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	return prepared.Close()
}
