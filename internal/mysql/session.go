package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// executor is a pool, a connection or a transaction.
type executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Session runs statements on a pool, a connection or a transaction, and classifies their errors. It implements
// state.Querier.
type Session struct {
	db       *DB
	executor executor
}

// Session returns a session that runs each statement in autocommit mode, on any connection of the pool.
func (db *DB) Session() Session {
	return Session{db: db, executor: db.pool}
}

// Exec runs a statement that returns no rows.
func (s Session) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.executor.ExecContext(ctx, statement, args...)
	return s.db.classifyError(err)
}

// Query calls visit for each result row. An error from visit cancels the query, and is returned unchanged.
func (s Session) Query(ctx context.Context, visit func(state.ScanFunc) error, query string, args ...any) error {
	return s.queryRows(ctx, query, args, func(rows *sql.Rows) error { return visit(rows.Scan) })
}

// QueryStrings returns a small result as text, with the empty string for NULL.
func (s Session) QueryStrings(ctx context.Context, query string, args ...any) ([][]string, error) {
	var rows [][]string
	err := s.visitRows(ctx, query, args, func(row schema.Row) error {
		rows = append(rows, xslices.Map(row, func(value []byte) string { return string(value) }))
		return nil
	})
	return rows, err
}

// QueryString returns the first value of a result. It returns the empty string for NULL, or if there is no row.
func (s Session) QueryString(ctx context.Context, query string, args ...any) (string, error) {
	rows, err := s.QueryStrings(ctx, query, args...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func (s Session) queryRows(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := s.executor.QueryContext(ctx, query, args...)
	if err != nil {
		return s.db.classifyError(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			// Without the cancellation, Close would read all remaining rows.
			cancel()
			return err
		}
	}
	return s.db.classifyError(rows.Err())
}

// visitRows passes each row in the driver's text. A row is valid only until visit returns.
func (s Session) visitRows(ctx context.Context, query string, args []any, visit func(schema.Row) error) error {
	var row schema.Row
	var values []sql.RawBytes
	var destinations []any
	return s.queryRows(ctx, query, args, func(rows *sql.Rows) error {
		if row == nil {
			names, err := rows.Columns()
			if err != nil {
				return s.db.classifyError(err)
			}
			row = make(schema.Row, len(names))
			values = make([]sql.RawBytes, len(names))
			for i := range values {
				destinations = append(destinations, &values[i])
			}
		}
		if err := rows.Scan(destinations...); err != nil {
			return s.db.classifyError(err)
		}
		for i, value := range values {
			row[i] = value
		}
		return visit(row)
	})
}

// RunInTransaction commits if work returns nil, and rolls back otherwise.
func (db *DB) RunInTransaction(ctx context.Context, work func(Session) error) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return db.classifyError(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(Session{db: db, executor: tx}); err != nil {
		return err
	}
	return db.classifyError(tx.Commit())
}

// Conn is a session on one connection, for session state such as user-level locks.
type Conn struct {
	Session
	conn *sql.Conn
}

// ReserveConn takes a connection out of the pool. The caller must close it.
func (db *DB) ReserveConn(ctx context.Context) (*Conn, error) {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return nil, db.classifyError(err)
	}
	return &Conn{Session: Session{db: db, executor: conn}, conn: conn}, nil
}

// Close disconnects, which releases the session's locks. In the pool, the connection would keep them.
func (c *Conn) Close() {
	_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = c.conn.Close()
}
