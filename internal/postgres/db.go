// Package postgres is the client for PostgreSQL and HighGo: connections, error classes, quoting, the catalog and
// row queries.
package postgres

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jackc/puddle/v2"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/schema"
)

// maxPoolSize is a safety limit. In practice the number of workers bounds the pool.
const maxPoolSize = 64

// DB is a connection pool for one database. It connects on first use, and is safe for concurrent use.
type DB struct {
	// Name is the database's name in the job file.
	Name   string
	Config *config.Database
	// searchPath is the search_path of pooled connections. If it is empty, they keep the role's default.
	searchPath string
	shared     *sharedState
}

// sharedState is common to a DB and its views from WithSearchPath.
type sharedState struct {
	authGate *connect.AuthGate
	// pool is not a pgxpool.Pool, which has no hook around the connection attempt for authGate, and waits 15 seconds
	// to close a connection to an unresponsive server.
	pool *puddle.Pool[Conn]
	// saturatedAt is when a new connection last had to be closed to keep the reserve, in Unix nanoseconds.
	saturatedAt atomic.Int64

	pin *connect.Pin
	// version and cluster describe the server of the latest connection.
	version atomic.Int64
	cluster atomic.Pointer[clusterIdentity]
}

// Open returns a pool for database without connecting.
func Open(database *config.Database) (*DB, error) {
	db := &DB{Name: database.Name, Config: database, shared: &sharedState{authGate: connect.NewAuthGate()}}
	pool, err := puddle.NewPool(&puddle.Config[Conn]{
		Constructor: db.connectPooled,
		Destructor:  Conn.Close,
		MaxSize:     maxPoolSize,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: creating the connection pool: %w", db.Name, err)
	}
	db.shared.pool = pool
	db.shared.pin = connect.NewPin(db.Name, pool.Reset)
	return db, nil
}

// WithSearchPath returns a view of db that shares its pool, and runs every statement under searchPath.
func (db *DB) WithSearchPath(searchPath string) *DB {
	view := *db
	view.searchPath = searchPath
	return &view
}

// SearchPath is empty unless db comes from WithSearchPath.
func (db *DB) SearchPath() string { return db.searchPath }

// Close waits until every pooled connection is released and closed.
func (db *DB) Close() { db.shared.pool.Close() }

// CloseIdleConns closes the idle connections now, and the others when they are released.
func (db *DB) CloseIdleConns() { db.shared.pool.Reset() }

// WithConn calls use with a pooled connection. It rolls back a transaction that use leaves open.
func (db *DB) WithConn(ctx context.Context, use func(Conn) error) error {
	resource, err := db.acquire(ctx)
	if err != nil {
		return err
	}
	conn := resource.Value()
	if err := conn.setSearchPath(ctx, db.searchPath); err != nil {
		db.release(ctx, resource)
		return err
	}
	err = conn.applyLockTimeout(ctx)
	if err == nil {
		err = use(conn)
	}
	db.release(ctx, resource)
	return err
}

// release returns a connection to the pool if it is still usable, and destroys it otherwise.
func (db *DB) release(ctx context.Context, resource *puddle.Resource[Conn]) {
	conn := resource.Value()
	if conn.driverConn.IsClosed() {
		resource.Destroy()
		if ctx.Err() == nil {
			// A restart or a failover that broke this connection has broken the idle ones too.
			db.shared.pool.Reset()
		}
		return
	}
	if conn.IsInTransaction() {
		if _, err := conn.ExecScript(ctx, "ROLLBACK"); err != nil {
			resource.Destroy()
			return
		}
	}
	resource.Release()
}

// ExecScript is Conn.ExecScript on a pooled connection. The statements form one transaction unless they say otherwise.
func (db *DB) ExecScript(ctx context.Context, sql string) ([]schema.Row, error) {
	var rows []schema.Row
	err := db.WithConn(ctx, func(conn Conn) error {
		var err error
		rows, err = conn.ExecScript(ctx, sql)
		return err
	})
	return rows, err
}

// QueryRows is Conn.QueryRows on a pooled connection. It repeats a query that a recovery conflict cancels.
func (db *DB) QueryRows(ctx context.Context, sql string, args Args, visit func(schema.Row) error) error {
	if db.IsReplica() {
		return db.queryReplicaRows(ctx, sql, args, visit)
	}
	return db.WithConn(ctx, func(conn Conn) error { return conn.QueryRows(ctx, sql, args, visit) })
}

// ReadVersion returns server_version_num, such as 150004. It connects only if db never has.
func (db *DB) ReadVersion(ctx context.Context) (int, error) {
	if db.shared.version.Load() == 0 {
		if _, err := db.Identify(ctx); err != nil {
			return 0, err
		}
	}
	return int(db.shared.version.Load()), nil
}
