package state

import "context"

// Durability selects whether a commit waits for the server's WAL flush.
type Durability bool

const (
	// Durable commits survive a server crash.
	Durable Durability = true
	// Asynchronous commits may be lost in a server crash, along with all later ones.
	Asynchronous Durability = false
)

// ScanFunc copies the columns of the current row into destinations.
type ScanFunc func(destinations ...any) error

// Querier runs statements whose placeholders are question marks.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) error
	// Query calls visit for each row, and stops at its first error.
	Query(ctx context.Context, visit func(ScanFunc) error, sql string, args ...any) error
}

// Backend is the engine-specific part of a Store. Its own Querier methods autocommit, and are not fenced.
type Backend interface {
	Querier
	// ListTables returns the unqualified names of all tables in Schema, including those of other jobs.
	ListTables(ctx context.Context) ([]string, error)
	// CreateTables runs CREATE TABLE statements, in which $bytes and $text stand for the engine's unbounded types.
	CreateTables(ctx context.Context, definitions []string) error
	// RunFenced runs work in a transaction that commits only while this process is the leader.
	// Otherwise it returns errs.ErrFenced.
	RunFenced(ctx context.Context, durability Durability, work func(Querier) error) error
	// OpenLocks opens a dedicated connection for the job's session locks.
	OpenLocks(ctx context.Context) (Locks, error)
	// ReadLeader describes the leader's session. It needs no state table, and no privilege over that session.
	ReadLeader(ctx context.Context) (LeaderStatus, error)
	// QualifyName returns the SQL name of the job's table called name.
	QualifyName(name string) string
	// IgnoreDuplicates rewrites an INSERT so that it skips rows whose primary key exists.
	IgnoreDuplicates(insert string) string
	// DeleteByPrimaryKey rewrites a DELETE FROM one table, so that it locks only the rows that its condition on the
	// whole primary key selects.
	DeleteByPrimaryKey(statement string) string
	// InsertReverseIndexRows inserts rows into ReverseIndexTable in order, and skips duplicates.
	InsertReverseIndexRows(ctx context.Context, tx Querier, rows []ReverseIndexRow) error
	// ReadClock returns the database's time in Unix microseconds.
	ReadClock(ctx context.Context, tx Querier) (int64, error)
	// Check reports every reason why the state cannot be stored in this database. It is read-only.
	Check(ctx context.Context) error
	// DropSchema drops the job's objects that Store.DropTables leaves, and Schema if it is then empty.
	DropSchema(ctx context.Context) error
}

// TransactionalDDLBackend is a Backend that may run DDL inside RunFenced.
type TransactionalDDLBackend interface {
	// AddTables is CreateTables in tx, for state that exists. The tables called names get the owner of that state.
	AddTables(ctx context.Context, tx Querier, names, definitions []string) error
}
