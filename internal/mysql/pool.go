package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/retry"
)

const (
	// SourceConnections is the minimum for a change source: one connection for the binlog and one for queries.
	SourceConnections = 2
	// StateConnections is the minimum for a source that also holds the state: one more for locks, and one for writes.
	StateConnections = SourceConnections + 2

	// reservedConnections is how many of a server's connections onesource leaves free for the application.
	reservedConnections = 3
	maxIdleConnections  = 8

	threadsConnectedSQL = "SHOW GLOBAL STATUS WHERE variable_name = 'Threads_connected'"
	maxConnectionsSQL   = "SHOW GLOBAL VARIABLES WHERE variable_name = 'max_connections'"
)

// ManagedServerHint follows a hint to change a server variable.
const ManagedServerHint = "On a managed server such as RDS or Aurora, set it in the parameter group."

// connectionUsage is a server's connection count. A limit of zero, as on TiDB, means that there is none.
type connectionUsage struct {
	connected int
	limit     int
}

// leavesReserve reports whether reservedConnections stay free after extraCount more connections.
func (u connectionUsage) leavesReserve(extraCount int) bool {
	return u.limit == 0 || u.limit-u.connected-extraCount >= reservedConnections
}

// shortageError means that a connection was closed or not opened, as it would have used the reserve.
type shortageError struct {
	usage connectionUsage
}

func (e *shortageError) Error() string {
	return fmt.Sprintf("Threads_connected is %d and max_connections is %d, and onesource leaves the last %d free",
		e.usage.connected, e.usage.limit, reservedConnections)
}

func readConnectionUsage(ctx context.Context, conn driver.QueryerContext) (connectionUsage, error) {
	limit, err := readNumericVariable(ctx, conn, maxConnectionsSQL)
	if err != nil {
		return connectionUsage{}, err
	}
	connected, err := readNumericVariable(ctx, conn, threadsConnectedSQL)
	if err != nil {
		return connectionUsage{}, err
	}
	return connectionUsage{connected: connected, limit: limit}, nil
}

// readNumericVariable runs a SHOW statement. It returns zero if the server lacks the variable.
func readNumericVariable(ctx context.Context, conn driver.QueryerContext, statement string) (int, error) {
	rows, err := conn.QueryContext(ctx, statement, nil)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	nameAndValue := make([]driver.Value, 2)
	err = rows.Next(nameAndValue)
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(fmt.Sprintf("%s", nameAndValue[1]))
}

// pool wraps a sql.DB, and waits for a connection while a new one would use the server's reserve.
type pool struct {
	db   *sql.DB
	name string
	// shortage is set for a second after a connection was not admitted, so that waiting callers open no more.
	shortage atomic.Pointer[shortageError]
}

// admitConnection connects, and keeps the connection if it is the pool's first or leaves the reserve free. A nil pool
// admits every connection.
func (p *pool) admitConnection(ctx context.Context, driverConnector driver.Connector) (driver.Conn, error) {
	// OpenConnections includes the connection that is being opened.
	if p == nil || p.db.Stats().OpenConnections <= 1 {
		return driverConnector.Connect(ctx)
	}
	shortage := p.shortage.Load()
	if shortage != nil {
		return nil, shortage
	}
	conn, err := driverConnector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	usage, err := readConnectionUsage(ctx, conn.(driver.QueryerContext))
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	if usage.leavesReserve(0) {
		return conn, nil
	}
	_ = conn.Close()
	usage.connected--
	shortage = &shortageError{usage: usage}
	p.shortage.Store(shortage)
	time.AfterFunc(time.Second, func() { p.shortage.Store(nil) })
	return nil, shortage
}

// waitForConnection repeats attempt, which has sent nothing if it fails with a shortageError, until a connection of the
// pool or the server is free. The timeout ends a deadlock among callers that hold other connections.
func (p *pool) waitForConnection[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	var result T
	deadline := time.Now().Add(connect.Timeout)
	err := retry.Poll(ctx, 20*time.Millisecond, func() (done bool, err error) {
		result, err = attempt()
		if !errs.Is[*shortageError](err) {
			return true, err
		}
		if time.Now().After(deadline) {
			return true, &errs.UnreachableError{DB: p.name, Err: err}
		}
		return false, nil
	})
	return result, err
}

func (p *pool) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return p.waitForConnection(ctx, func() (sql.Result, error) { return p.db.ExecContext(ctx, query, args...) })
}

func (p *pool) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return p.waitForConnection(ctx, func() (*sql.Rows, error) { return p.db.QueryContext(ctx, query, args...) })
}

func (p *pool) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	return p.waitForConnection(ctx, func() (*sql.Stmt, error) { return p.db.PrepareContext(ctx, query) })
}

func (p *pool) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	return p.waitForConnection(ctx, func() (*sql.Tx, error) { return p.db.BeginTx(ctx, options) })
}

func (p *pool) Conn(ctx context.Context) (*sql.Conn, error) {
	return p.waitForConnection(ctx, func() (*sql.Conn, error) { return p.db.Conn(ctx) })
}

func (p *pool) closeIdleConnections() {
	p.db.SetMaxIdleConns(0)
	p.db.SetMaxIdleConns(maxIdleConnections)
}

func (db *DB) readConnectionUsage(ctx context.Context) (connectionUsage, error) {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return connectionUsage{}, db.classifyError(err)
	}
	defer conn.Close()
	var usage connectionUsage
	err = conn.Raw(func(driverConn any) (err error) {
		usage, err = readConnectionUsage(ctx, driverConn.(driver.QueryerContext))
		return err
	})
	return usage, db.classifyError(err)
}

// CheckBinlogConnection returns a transient error if one more connection, outside the pool, would use the reserve.
// It then closes the pool's idle connections, so that the next attempt can succeed.
func (db *DB) CheckBinlogConnection(ctx context.Context) error {
	usage, err := db.readConnectionUsage(ctx)
	if err != nil {
		return err
	}
	if usage.leavesReserve(1) {
		return nil
	}
	db.pool.closeIdleConnections()
	return &errs.UnreachableError{DB: db.Name, Err: &shortageError{usage: usage}}
}

// CheckConnections returns a Problem unless the server has requiredCount free connections besides the reserve.
func (db *DB) CheckConnections(ctx context.Context, requiredCount int) error {
	usage, err := db.readConnectionUsage(ctx)
	if err != nil {
		return err
	}
	usage.connected -= db.pool.db.Stats().OpenConnections
	if usage.leavesReserve(requiredCount) {
		return nil
	}
	problem := errs.NewProblem(db.Name, "Close idle connections, or raise max_connections. "+ManagedServerHint,
		"%d connections are free (max_connections is %d, and %d are in use), but onesource needs %d and leaves %d free",
		max(usage.limit-usage.connected, 0), usage.limit, usage.connected, requiredCount, reservedConnections)
	suggestedLimit := usage.connected + requiredCount + reservedConnections + maxIdleConnections
	return problem.WithSQL("SET GLOBAL max_connections = %d;", suggestedLimit)
}
