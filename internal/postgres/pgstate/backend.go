// Package pgstate stores a job's state in a PostgreSQL business database, and provides its advisory locks and fenced
// transactions.
package pgstate

import (
	"context"
	"sync/atomic"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
)

var (
	_ state.Backend                 = (*Backend)(nil)
	_ state.TransactionalDDLBackend = (*Backend)(nil)
	_ postgres.Executor             = (*Backend)(nil)
)

// Backend is the state.Backend of one job in one database.
type Backend struct {
	DB *postgres.DB
	// Prefix starts the name of each of the job's objects. It needs no quoting.
	Prefix string
	// SlotPrefix starts the names of the job's replication slots. It is empty if that is Prefix.
	SlotPrefix string
	// epoch is the fencing token of this process's latest lease, or zero before the first.
	epoch *atomic.Int64
}

// NewBackend returns a backend without connecting.
func NewBackend(db *postgres.DB, prefix string) *Backend {
	return &Backend{DB: db, Prefix: prefix, epoch: new(atomic.Int64)}
}

// WithSearchPath returns a view of b that shares its pool and epoch, and runs every statement under searchPath.
func (b *Backend) WithSearchPath(searchPath string) *Backend {
	return &Backend{DB: b.DB.WithSearchPath(searchPath), Prefix: b.Prefix, epoch: b.epoch}
}

// QualifyName returns the schema-qualified name of one of the job's objects.
func (b *Backend) QualifyName(name string) string {
	return state.Schema + "." + b.Prefix + "_" + name
}

// WithConn calls use with a pooled connection, without fencing.
func (b *Backend) WithConn(ctx context.Context, use func(postgres.Conn) error) error {
	return b.DB.WithConn(ctx, use)
}

// QueryRows runs one statement on a pooled connection, without fencing.
func (b *Backend) QueryRows(ctx context.Context, sql string, args postgres.Args, visit func(schema.Row) error) error {
	return b.DB.QueryRows(ctx, sql, args, visit)
}

// Exec runs one statement whose placeholders are question marks, without fencing.
func (b *Backend) Exec(ctx context.Context, sql string, args ...any) error {
	return b.WithConn(ctx, func(conn postgres.Conn) error { return conn.Exec(ctx, sql, args...) })
}

// Query is Exec for a statement that returns rows.
func (b *Backend) Query(ctx context.Context, visit func(state.ScanFunc) error, sql string, args ...any) error {
	return b.WithConn(ctx, func(conn postgres.Conn) error { return conn.Query(ctx, visit, sql, args...) })
}

// IgnoreDuplicates makes insert skip each row that violates a unique constraint.
func (b *Backend) IgnoreDuplicates(insert string) string { return insert + " ON CONFLICT DO NOTHING" }

// DeleteByPrimaryKey returns statement, as no scan locks a row that it does not delete.
func (b *Backend) DeleteByPrimaryKey(statement string) string { return statement }

// InsertReverseIndexRows inserts any number of rows with one statement, and skips those that exist.
func (b *Backend) InsertReverseIndexRows(ctx context.Context, tx state.Querier, rows []state.ReverseIndexRow) error {
	indexIDs := make([]int64, len(rows))
	buckets := make([]int64, len(rows))
	digests := make([]int64, len(rows))
	entries := make([][]byte, len(rows))
	for i, row := range rows {
		indexIDs[i] = int64(row.IndexID)
		buckets[i] = row.Bucket
		digests[i] = row.Digest
		entries[i] = row.Entries
	}
	const selectRows = " SELECT * FROM unnest(?::bigint[], ?::bigint[], ?::bigint[], ?::bytea[])"
	insert := b.IgnoreDuplicates("INSERT INTO " + b.QualifyName(state.ReverseIndexTable) + selectRows)
	return tx.Exec(ctx, insert, indexIDs, buckets, digests, entries)
}

// ReadClock returns clock_timestamp() in Unix microseconds, so it advances within a transaction.
func (b *Backend) ReadClock(ctx context.Context, tx state.Querier) (int64, error) {
	const query = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
	var microseconds int64
	err := tx.Query(ctx, func(scan state.ScanFunc) error { return scan(&microseconds) }, query)
	return microseconds, err
}
