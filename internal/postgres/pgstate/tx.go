package pgstate

import (
	"context"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// epochSequence names the sequence that holds the current leader's epoch.
const epochSequence = "epoch"

// TxOptions configures a fenced transaction.
type TxOptions struct {
	// Durable makes the commit wait for the local WAL flush.
	Durable bool
	// Snapshot, if set, is an exported snapshot to read.
	Snapshot source.Snapshot
	// SetupSQL runs after the fence, in the same round trip.
	SetupSQL string
	// SetupTask, if set, names SetupSQL in the log lines about the sessions that block it.
	SetupTask string
}

// fenceFields holds the fields of sql/fence.sql.
type fenceFields struct {
	LockKey  string
	Sequence string
	Epoch    int64
}

func (b *Backend) buildBeginScript(options TxOptions) string {
	var statements []string
	if options.Snapshot == "" {
		statements = append(statements, "BEGIN")
	}
	fence := fenceFields{
		LockKey:  b.formatLockKey(fenceLock),
		Sequence: b.QualifyName(epochSequence),
		Epoch:    b.epoch.Load(),
	}
	statements = append(statements, templates.Render("fence", fence))
	if !options.Durable {
		statements = append(statements, "SET LOCAL synchronous_commit = off")
	}
	statements = append(statements, options.SetupSQL)
	return strings.Join(statements, "; ")
}

// BeginTx starts a transaction on conn, or fails with ErrFenced if another process has become the leader.
// A new leader waits until the transaction ends. BeginTx returns the last non-empty result, such as that of SetupSQL.
func (b *Backend) BeginTx(ctx context.Context, conn postgres.Conn, options TxOptions) ([]schema.Row, error) {
	script := b.buildBeginScript(options)
	if options.Snapshot != "" {
		if err := conn.BeginAtSnapshot(ctx, options.Snapshot); err != nil {
			return nil, err
		}
	}
	if options.SetupTask != "" {
		stopLogging := b.DB.LogBlockers(ctx, conn, options.SetupTask)
		defer stopLogging()
	}
	rows, err := conn.ExecScript(ctx, script)
	if postgres.GetSQLState(err) == postgres.DivisionByZero {
		return nil, errs.ErrFenced
	}
	return rows, err
}

// RunTx runs work in a fenced transaction. It commits unless work fails, or has ended the transaction itself.
func (b *Backend) RunTx(ctx context.Context, options TxOptions, work func(postgres.Conn) error) error {
	return b.WithConn(ctx, func(conn postgres.Conn) error {
		if _, err := b.BeginTx(ctx, conn, options); err != nil {
			return err
		}
		if err := work(conn); err != nil {
			return err
		}
		if !conn.IsInTransaction() {
			return nil
		}
		_, err := conn.ExecScript(ctx, "COMMIT")
		return err
	})
}

// RunFenced is RunTx for engine-neutral SQL.
func (b *Backend) RunFenced(ctx context.Context, durability state.Durability, work func(state.Querier) error) error {
	options := TxOptions{Durable: durability == state.Durable}
	return b.RunTx(ctx, options, func(conn postgres.Conn) error { return work(conn) })
}

// ExecDDL runs statements in one durable, fenced transaction, and logs the sessions that block it.
func (b *Backend) ExecDDL(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return b.RunTx(ctx, TxOptions{Durable: true}, func(conn postgres.Conn) error {
		stopLogging := b.DB.LogBlockers(ctx, conn, "DDL")
		defer stopLogging()
		_, err := conn.ExecScript(ctx, strings.Join(statements, ";\n"))
		return err
	})
}
