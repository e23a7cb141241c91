// Package source defines how onesource reads a database: its rows by query, and its changed keys from the WAL or
// binlog.
package source

import (
	"context"
	"errors"
	"time"

	"onesource/internal/schema"
)

// Position is a transaction boundary in a change stream. The zero Position means that there is none.
type Position struct {
	// Offset increases along the stream, roughly in bytes: an LSN, or a binlog file number and position.
	Offset uint64
	// Token is any other state that the engine needs to resume here.
	Token string
}

// Snapshot identifies an exported snapshot that several connections can import. Empty means the current state.
type Snapshot string

// Watch subscribes to the changed keys of one table.
type Watch struct {
	Table *schema.Table
	// Parent is a table whose foreign key cascades into Table need not be reported, if they follow ParentMatch.
	Parent      *schema.Table
	ParentMatch []schema.Column
	// OriginMarker, if set, is a secret that marks the subscriber's own transactions, which need not be reported.
	OriginMarker string
	// RowEvents requests encoded RowEvent values, in commit order, instead of changed keys.
	RowEvents bool
	// SeparatesTransactions requests the keys in Batch.Transactions.
	SeparatesTransactions bool
	// Query, unless it is nil, is all that the subscriber reads of Table. Other changes need not be reported.
	Query *Query
	// VersionColumns holds system columns whose changes a Poller reports too.
	VersionColumns []schema.Column
}

// ChangeSource is one consumer's change stream from one database.
type ChangeSource interface {
	// Check reports every reason why tables cannot be replicated. It is read-only.
	Check(ctx context.Context, tables []*schema.Table) error
	// ListCreatedObjects describes the objects that Publish and StartAtSnapshot create on the server.
	ListCreatedObjects() []string
	// Publish adds tables to the stream. If removeOthers is set, it removes all other tables.
	Publish(ctx context.Context, tables []*schema.Table, removeOthers bool) error
	// ReadFingerprints returns a schema fingerprint for each table. It changes whenever the table's rows may have
	// changed in a way that the stream does not report, as by DDL.
	ReadFingerprints(ctx context.Context, tables []*schema.Table) ([]string, error)
	// WaitForWriters returns once every transaction that is now writing to tables has ended.
	WaitForWriters(ctx context.Context, tables []*schema.Table) error
	// StartAtSnapshot restarts the stream at the current position; earlier changes are lost.
	// The snapshot is valid until ctx is cancelled.
	StartAtSnapshot(ctx context.Context) (Position, Snapshot, error)
	// ExportSnapshot returns a snapshot of the current state, valid until ctx is cancelled.
	ExportSnapshot(ctx context.Context) (Snapshot, error)
	// ReadChanges adds the changes after start to buffer, until it fails or ctx is cancelled.
	ReadChanges(ctx context.Context, start Position, watches []Watch, buffer *Buffer) error
	// WaitUntilVisible returns once every new query sees the transactions of batch.
	// A commit reaches the stream before it is visible, so an earlier query could return the old row.
	WaitUntilVisible(ctx context.Context, batch *Batch) error
	// ReadCurrentOffset returns an offset that ReadChanges reaches only after every transaction committed so far.
	ReadCurrentOffset(ctx context.Context) (uint64, error)
	// MeasureRetention measures the WAL or binlog that the server keeps for a consumer at position.
	MeasureRetention(ctx context.Context, position Position) (Retention, error)
	// DropObjects drops the objects that Publish and StartAtSnapshot created.
	DropObjects(ctx context.Context) error
}

// Publisher is a ChangeSource whose publication of a table can make writes to that table fail.
type Publisher interface {
	// CheckPublishable returns a Problem for each table that must not be published in its current state.
	CheckPublishable(ctx context.Context, tables ...*schema.Table) error
	// UnblockWriters repairs the publication if it makes writes fail.
	UnblockWriters(ctx context.Context) error
}

// TableAccess is what a job does with a table that it reads.
type TableAccess struct {
	Table *schema.Table
	// Columns is nil if the job reads every column.
	Columns []schema.Column
	// NeedsOwner is set for a table that is swapped.
	NeedsOwner bool
}

// PrivilegeChecker is a ChangeSource that can be granted less than whole tables.
type PrivilegeChecker interface {
	// CheckPrivileges returns a Problem, with the least grant, for each privilege that is missing.
	CheckPrivileges(ctx context.Context, tables []TableAccess) error
}

// Retention is the amount of WAL or binlog that a server holds for one consumer.
type Retention struct {
	RetainedBytes int64
	// UnreadBytes is the part of RetainedBytes after the consumer's position.
	UnreadBytes int64
}

// TransactionKeys is the keys that one transaction changed in one watched table.
type TransactionKeys struct {
	TransactionID uint64
	WatchIndex    int
	Keys          []schema.Key
}

// Batch is a contiguous range of a change stream. Keys, BulkKeys and NeedsResync are indexed by watch.
type Batch struct {
	// Keys holds the first keys of each transaction, and BulkKeys the rest.
	Keys     [][]schema.Key
	BulkKeys [][]schema.Key
	// Transactions holds the keys of the watches that have SeparatesTransactions set. A large transaction continues in
	// the next batch.
	Transactions []TransactionKeys
	// NeedsResync is set if any row of the table may have changed.
	NeedsResync []bool
	// TransactionIDs holds the engine's ids of the transactions that made the changes.
	TransactionIDs []uint64
	// OldestCommit is the commit time of the first change, or zero if the batch has none.
	OldestCommit time.Time
	// End follows the last transaction that is complete in this batch or an earlier one.
	End Position
	// AwaitsAcknowledgement is set if the producer is blocked until End is acknowledged.
	AwaitsAcknowledgement bool
	// HasCommit is set if End follows the commit of a change, which an earlier batch may hold. End must then be stored:
	// a source that is restored to a state before that commit is detected only by a position after it.
	HasCommit bool
}

// ErrUnloggedWrites is wrapped by the error of a reader whose server now makes changes that its log lacks.
// The fingerprints differ for as long as it does.
var ErrUnloggedWrites = errors.New("the server makes changes that its log lacks")
