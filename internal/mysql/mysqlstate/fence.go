package mysqlstate

import (
	"context"
	"time"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/state"
)

// lockClause ends a query of the epoch.
type lockClause string

const (
	noLock        lockClause = ""
	sharedLock    lockClause = " LOCK IN SHARE MODE"
	exclusiveLock lockClause = " FOR UPDATE"
)

// RunFenced commits under a lock on the epoch, which a new leader's update waits for. The server's settings decide the
// durability.
func (b *Backend) RunFenced(ctx context.Context, _ state.Durability, work func(state.Querier) error) error {
	isTiDB, err := b.isTiDB(ctx)
	if err != nil {
		return err
	}
	return b.db.RunInTransaction(ctx, func(tx mysql.Session) error {
		if isTiDB {
			return b.runThenLockEpoch(ctx, tx, work)
		}
		if err := b.checkEpoch(ctx, tx, sharedLock); err != nil {
			return err
		}
		return work(tx)
	})
}

// runThenLockEpoch takes the exclusive lock last, so that only commits take turns, and no holder waits for another
// lock. The first check keeps a fenced leader from locking any row.
func (b *Backend) runThenLockEpoch(ctx context.Context, tx mysql.Session, work func(state.Querier) error) error {
	if err := b.checkEpoch(ctx, tx, noLock); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return b.checkEpoch(ctx, tx, exclusiveLock)
}

// LockEpoch returns errs.ErrFenced unless this process is the leader, which it then stays until tx ends.
// It must be the last statement of tx, as TiDB has only exclusive row locks.
func (b *Backend) LockEpoch(ctx context.Context, tx mysql.Session) error {
	isTiDB, err := b.isTiDB(ctx)
	if err != nil {
		return err
	}
	if isTiDB {
		return b.checkEpoch(ctx, tx, exclusiveLock)
	}
	return b.checkEpoch(ctx, tx, sharedLock)
}

func (b *Backend) checkEpoch(ctx context.Context, tx mysql.Session, lock lockClause) error {
	query := "SELECT epoch = ? FROM " + b.QualifyName(epochTable) + " WHERE id = 1" + string(lock)
	isCurrent, err := tx.QueryString(ctx, query, b.epoch.Load())
	if err == nil && isCurrent != "1" {
		return errs.ErrFenced
	}
	return err
}

// writeEpoch stores a new epoch. It waits for the transactions that have locked the former one.
func (b *Backend) writeEpoch(ctx context.Context, session state.Querier) error {
	epoch := time.Now().UnixMicro()
	b.epoch.Store(epoch)
	return session.Exec(ctx, "REPLACE INTO "+b.QualifyName(epochTable)+" VALUES (1, ?)", epoch)
}

// ensureEpochTable runs DDL only if the table is missing, as even DDL that changes nothing is written to the binlog.
func (b *Backend) ensureEpochTable(ctx context.Context, session state.Querier) error {
	exists, err := b.HasTable(ctx, epochTable)
	if err != nil || exists {
		return err
	}
	if err := session.Exec(ctx, b.renderDDL("create_state_database")); err != nil {
		return err
	}
	return session.Exec(ctx, b.renderDDL("create_epoch_table"))
}
