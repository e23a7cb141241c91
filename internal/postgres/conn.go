package postgres

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// SQLASCII is the server encoding under which no text is converted or validated.
const SQLASCII = "SQL_ASCII"

// closeTimeout bounds the wait for an unresponsive server when a connection is closed.
const closeTimeout = time.Second

// Conn is a handle to one connection, and is not safe for concurrent use. Its methods return classified errors.
type Conn struct {
	driverConn *pgx.Conn
	dbName     string
	session    *sessionState
}

// sessionState is shared by all copies of a Conn.
type sessionState struct {
	// reader supplies the driver with the server's messages.
	reader *authReader
	// searchPath is the value that setSearchPath last set.
	searchPath string
	// lockTimeout is the value that applyLockTimeout last set.
	lockTimeout time.Duration
	// catalogQueryCounts counts the executions of each catalog query.
	catalogQueryCounts map[string]int
}

// Statement is SQL with its parameters.
type Statement struct {
	SQL  string
	Args Args
	// KeepPrepared caches the prepared statement on the connection. Its result types must never change.
	KeepPrepared bool
}

// PgConn returns the driver's low-level connection. Pass its errors to ClassifyError.
func (c Conn) PgConn() *pgconn.PgConn { return c.driverConn.PgConn() }

// PID returns the process id of the connection's backend.
func (c Conn) PID() uint32 { return c.PgConn().PID() }

// ServerEncoding returns the database's encoding.
func (c Conn) ServerEncoding() string { return c.PgConn().ParameterStatus("server_encoding") }

// IsInTransaction reports whether a transaction is open, even a failed one.
func (c Conn) IsInTransaction() bool {
	const idleStatus = 'I'
	return c.PgConn().TxStatus() != idleStatus
}

// WithConn calls use with c itself.
func (c Conn) WithConn(_ context.Context, use func(Conn) error) error { return use(c) }

// Close closes the connection. It waits up to closeTimeout for the cancel request of an interrupted statement.
func (c Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.driverConn.Close(ctx) // the socket is closed even on error
	select {
	case <-c.PgConn().CleanupDone():
	case <-ctx.Done():
	}
}

// setSearchPath sets the session's search_path unless it has that value. The empty path restores the role's default.
func (c Conn) setSearchPath(ctx context.Context, searchPath string) error {
	if c.session.searchPath == searchPath {
		return nil
	}
	statement := "RESET search_path"
	if searchPath != "" {
		statement = "SELECT pg_catalog.set_config('search_path', " + QuoteLiteral(searchPath) + ", false)"
	}
	if _, err := c.ExecScript(ctx, statement); err != nil {
		return err
	}
	c.session.searchPath = searchPath
	return nil
}

// WithSearchPath runs work under searchPath, inside a transaction. The empty path keeps the connection's.
// If work fails, the transaction must be rolled back.
func (c Conn) WithSearchPath(ctx context.Context, searchPath string, work func() error) error {
	if searchPath == "" {
		return work()
	}
	setLocal := func(path string) string {
		return "SELECT pg_catalog.set_config('search_path', " + QuoteLiteral(path) + ", true)"
	}
	former, err := c.ExecScript(ctx, "SELECT pg_catalog.current_setting('search_path')")
	if err != nil {
		return err
	}
	if _, err := c.ExecScript(ctx, setLocal(searchPath)); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err = c.ExecScript(ctx, setLocal(string(former[0][0])))
	return err
}

// ExecScript runs statements without parameters as one simple query. It returns the last non-empty result.
func (c Conn) ExecScript(ctx context.Context, sql string) ([]schema.Row, error) {
	return c.readLastRows(c.PgConn().Exec(ctx, sql))
}

// ExecBatch pipelines statements in one write, so the server never waits for the client between them.
// It returns the last non-empty result.
func (c Conn) ExecBatch(ctx context.Context, statements ...Statement) ([]schema.Row, error) {
	var batch pgconn.Batch
	for _, statement := range statements {
		if !statement.KeepPrepared {
			batch.ExecParams(statement.SQL, statement.Args.encode(), nil, nil, nil)
			continue
		}
		prepared, err := c.driverConn.Prepare(ctx, statement.SQL, statement.SQL)
		if err != nil {
			return nil, c.ClassifyError(err)
		}
		batch.ExecPrepared(prepared.Name, statement.Args.encode(), nil, nil)
	}
	return c.readLastRows(c.PgConn().ExecBatch(ctx, &batch))
}

func (c Conn) readLastRows(reader *pgconn.MultiResultReader) ([]schema.Row, error) {
	var rows []schema.Row
	results, err := reader.ReadAll()
	for _, result := range results {
		if len(result.Rows) > 0 {
			rows = xslices.Map(result.Rows, func(values [][]byte) schema.Row { return values })
		}
	}
	return rows, c.ClassifyError(err)
}

// QueryRows runs one statement and calls visit, which may be nil, for each row. A row is valid only during that call.
// An error from visit cancels the statement, which closes the connection.
func (c Conn) QueryRows(ctx context.Context, sql string, args Args, visit func(schema.Row) error) error {
	return c.QueryRowsInFormats(ctx, Statement{SQL: sql, Args: args}, nil, visit)
}

// QueryRowsInFormats is QueryRows with a format code for each result column.
func (c Conn) QueryRowsInFormats(
	ctx context.Context, query Statement, formatCodes []int16, visit func(schema.Row) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := c.PgConn().ExecParams(ctx, query.SQL, query.Args.encode(), nil, nil, formatCodes)
	for visit != nil && result.NextRow() {
		if err := visit(result.Values()); err != nil {
			cancel()
			_, _ = result.Close() // it would only report the cancellation
			return err
		}
	}
	_, err := result.Close()
	return c.ClassifyError(err)
}

// BeginAtSnapshot starts a transaction that reads an exported snapshot. If snapshot is empty or has expired, the
// transaction is READ COMMITTED instead, and replay from the replication slot repairs the difference.
func (c Conn) BeginAtSnapshot(ctx context.Context, snapshot source.Snapshot) error {
	if snapshot != "" {
		const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT "
		_, err := c.ExecScript(ctx, begin+QuoteLiteral(string(snapshot)))
		if GetSQLState(err) == "" {
			return err
		}
		if _, err := c.ExecScript(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	_, err := c.ExecScript(ctx, "BEGIN")
	return err
}

// WithSavepoint runs work in a savepoint. If work fails with a RowError, it rolls back to the savepoint, so that the
// transaction stays usable. It returns the error of work.
func (c Conn) WithSavepoint(ctx context.Context, work func() error) error {
	if _, err := c.ExecScript(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	release := "RELEASE attempt"
	workErr := work()
	if workErr != nil {
		if !errs.Is[*errs.RowError](workErr) {
			return workErr
		}
		release = "ROLLBACK TO attempt; RELEASE attempt"
	}
	if _, err := c.ExecScript(ctx, release); err != nil {
		return err
	}
	return workErr
}

// Exec runs one statement whose placeholders are question marks, as state.Querier requires.
func (c Conn) Exec(ctx context.Context, sql string, args ...any) error {
	_, err := c.driverConn.Exec(ctx, numberPlaceholders(sql), args...)
	return c.ClassifyError(err)
}

// Query is Exec for a statement that returns rows. It calls visit once for each.
func (c Conn) Query(ctx context.Context, visit func(state.ScanFunc) error, sql string, args ...any) error {
	rows, err := c.driverConn.Query(ctx, numberPlaceholders(sql), args...)
	if err != nil {
		return c.ClassifyError(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows.Scan); err != nil {
			return err
		}
	}
	return c.ClassifyError(rows.Err())
}

// numberPlaceholders replaces every question mark, also in a literal or a comment, by $1, $2 and so on.
func numberPlaceholders(sql string) string {
	var numbered strings.Builder
	for i, part := range strings.Split(sql, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(part)
	}
	return numbered.String()
}
