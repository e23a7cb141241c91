package postgres

import (
	"context"
	"log/slog"
	"time"

	"onesource/internal/retry"
	"onesource/internal/schema"
)

const (
	// recoveryConflictTimeout is how long a query is repeated while WAL replay cancels it.
	recoveryConflictTimeout     = time.Minute
	maxRecoveryConflictInterval = time.Second
	// maxBufferedBytes is how much of a replica's result is buffered, so that its query can be repeated.
	maxBufferedBytes = 4 << 20
)

// IsReplica reports whether the latest connection reached a physical replica. It is false before the first.
func (db *DB) IsReplica() bool {
	cluster := db.shared.cluster.Load()
	return cluster != nil && cluster.process.isInRecovery
}

// isRecoveryConflict is for an error from a physical replica, where these conditions have no other cause.
func isRecoveryConflict(err error) bool {
	code := getServerCondition(err)
	return code == SerializationFailure || code == DeadlockDetected
}

// retryRecoveryConflicts repeats query while WAL replay cancels it, unless it reports that it has had an effect.
func (db *DB) retryRecoveryConflicts(ctx context.Context, query func() (hasEffect bool, err error)) error {
	deadline := time.Now().Add(recoveryConflictTimeout)
	return retry.Poll(ctx, maxRecoveryConflictInterval, func() (bool, error) {
		hasEffect, err := query()
		if hasEffect || !db.IsReplica() || !isRecoveryConflict(err) || time.Now().After(deadline) {
			return true, err
		}
		slog.DebugContext(ctx, "a recovery conflict canceled a query; retrying", "db", db.Name, "error", err)
		return false, nil
	})
}

// queryReplicaRows is QueryRows for a physical replica. It visits no row twice.
func (db *DB) queryReplicaRows(ctx context.Context, sql string, args Args, visit func(schema.Row) error) error {
	return db.retryRecoveryConflicts(ctx, func() (bool, error) {
		buffer := rowBuffer{visit: visit}
		err := db.WithConn(ctx, func(conn Conn) error { return conn.QueryRows(ctx, sql, args, buffer.addRow) })
		if err == nil {
			err = buffer.flush()
		}
		return buffer.isFlushed, err
	})
}

// rowBuffer withholds rows from visit until flush, or until they exceed maxBufferedBytes.
type rowBuffer struct {
	// visit may be nil.
	visit     func(schema.Row) error
	rows      []schema.Row
	byteCount int
	isFlushed bool
}

func (b *rowBuffer) addRow(row schema.Row) error {
	const sliceHeaderBytes = 24
	if b.visit == nil {
		return nil
	}
	if b.isFlushed {
		return b.visit(row)
	}
	b.rows = append(b.rows, row.Clone())
	for _, value := range row {
		b.byteCount += sliceHeaderBytes + len(value)
	}
	if b.byteCount > maxBufferedBytes {
		return b.flush()
	}
	return nil
}

func (b *rowBuffer) flush() error {
	rows := b.rows
	b.rows = nil
	b.isFlushed = true
	for _, row := range rows {
		if err := b.visit(row); err != nil {
			return err
		}
	}
	return nil
}
