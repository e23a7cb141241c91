package pgstate

import (
	"context"
	"fmt"
	"hash/crc32"
	"log/slog"
	"strconv"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/retry"
	"onesource/internal/state"
)

// fenceLock is held in shared mode by every fenced transaction. Its number follows those of package state's locks.
const fenceLock state.Lock = 3

const (
	fencePollInterval = 100 * time.Millisecond
	warningInterval   = 15 * time.Second
)

var setIdleTimeoutSQL = renderFixed("set_idle_timeout")

// formatLockKey returns the two integer keys of one of the job's advisory locks. All releases must agree on them.
func (b *Backend) formatLockKey(lock state.Lock) string {
	return fmt.Sprintf("%d, %d", b.getJobKey(), lock)
}

func (b *Backend) getJobKey() uint32 {
	// The shift makes the checksum fit a signed 32-bit integer.
	return crc32.ChecksumIEEE([]byte(state.Schema+"."+b.Prefix)) >> 1
}

// OpenLocks opens a connection outside the pool. Its session-level advisory locks end when it closes.
// From version 14 the server closes it after state.FrozenTimeout without a statement, as a process of another role
// could not terminate a frozen holder.
func (b *Backend) OpenLocks(ctx context.Context) (state.Locks, error) {
	conn, err := b.DB.Connect(ctx)
	if err != nil {
		return nil, err
	}
	timeoutMillis := strconv.FormatInt(state.FrozenTimeout.Milliseconds(), 10)
	if err := conn.QueryRows(ctx, setIdleTimeoutSQL, postgres.Args{timeoutMillis}, nil); err != nil {
		conn.Close()
		return nil, err
	}
	return &advisoryLocks{conn: conn, backend: b}, nil
}

type advisoryLocks struct {
	conn    postgres.Conn
	backend *Backend
	// beacon is the one whose lock the connection holds.
	beacon state.Beacon
	// nextWarningTime limits how often a holder that cannot be terminated is logged.
	nextWarningTime time.Time
}

// lockHolderFields holds the fields of sql/lock_holders.sql, and of the templates that include it.
type lockHolderFields struct {
	LockKey string
	// MinIdleSeconds, unless it is zero, spares the holders that have been idle for less.
	MinIdleSeconds int
}

func (l *advisoryLocks) Close() { l.conn.Close() }

// callLockFunction returns the result of one of the pg_try_advisory functions.
func (l *advisoryLocks) callLockFunction(ctx context.Context, function string, lock state.Lock) (bool, error) {
	result, err := postgres.QueryValue(ctx, l.conn, "SELECT "+function+"("+l.backend.formatLockKey(lock)+")")
	return result == "t", err
}

func (l *advisoryLocks) TryLock(ctx context.Context, lock state.Lock) (bool, error) {
	return l.callLockFunction(ctx, "pg_try_advisory_lock", lock)
}

func (l *advisoryLocks) IsHeld(ctx context.Context, lock state.Lock) (bool, error) {
	isFree, err := l.callLockFunction(ctx, "pg_try_advisory_xact_lock_shared", lock)
	if err != nil {
		return false, err
	}
	return !isFree, nil
}

func (l *advisoryLocks) DescribeHolder(ctx context.Context, lock state.Lock) (string, error) {
	fields := lockHolderFields{LockKey: l.backend.formatLockKey(lock)}
	return postgres.QueryValue(ctx, l.conn, templates.Render("describe_lock_holder", fields))
}

func (l *advisoryLocks) EvictFrozen(ctx context.Context, lock state.Lock) error {
	return l.terminateHolders(ctx, lockHolderFields{
		LockKey:        l.backend.formatLockKey(lock),
		MinIdleSeconds: int(state.FrozenTimeout / time.Second),
	})
}

// terminateHolders terminates onesource's own backends. It succeeds if the role lacks the privilege, as for another
// role's backend: the caller then waits for that backend.
func (l *advisoryLocks) terminateHolders(ctx context.Context, fields lockHolderFields) error {
	terminated, err := postgres.QueryStrings(ctx, l.conn, templates.Render("terminate_lock_holders", fields))
	if postgres.GetSQLState(err) == postgres.InsufficientPrivilege {
		return l.logHolders(ctx, fields)
	}
	if len(terminated) > 0 && fields.MinIdleSeconds > 0 {
		slog.Warn("terminated the connection of a frozen process", "db", l.backend.DB.Name, "process", terminated[0])
	}
	return err
}

// logHolders names the backends that this role cannot terminate, at most once in each warningInterval.
func (l *advisoryLocks) logHolders(ctx context.Context, fields lockHolderFields) error {
	if time.Now().Before(l.nextWarningTime) {
		return nil
	}
	l.nextWarningTime = time.Now().Add(warningInterval)
	condition := "pid IN (" + templates.RenderFragment("lock_holders", fields) + ")"
	blockers, err := l.backend.DB.DescribeSessions(ctx, condition)
	if err != nil {
		return err
	}
	slog.Warn("waiting for sessions of a former leader, which this role may not terminate",
		"db", l.backend.DB.Name, "blockers", blockers, "hint", "end them with pg_terminate_backend")
	return nil
}

// Fence starts a new epoch, and then ends the transactions of earlier leaders.
func (l *advisoryLocks) Fence(ctx context.Context) error {
	epoch := time.Now().UnixMicro()
	if err := l.saveEpoch(ctx, epoch); err != nil {
		return err
	}
	// A transaction that takes the fence lock from now on sees the new epoch. Those that hold it may not have.
	err := l.endFencedTransactions(ctx)
	l.backend.epoch.Store(epoch)
	return err
}

// saveEpoch creates the schema and the sequence if necessary.
func (l *advisoryLocks) saveEpoch(ctx context.Context, epoch int64) error {
	sequence := l.backend.QualifyName(epochSequence)
	fields := struct{ Schema, Sequence, ResetGrants string }{
		Schema:      state.Schema,
		Sequence:    sequence,
		ResetGrants: l.backend.BuildResetGrants(sequence),
	}
	createSequence := postgres.BuildDoBlock(templates.Render("create_epoch", fields))
	_, err := l.conn.ExecScript(ctx, fmt.Sprintf("%s; SELECT setval('%s', %d)", createSequence, sequence, epoch))
	return err
}

// endFencedTransactions terminates the holders of fenceLock, and returns once there is none.
func (l *advisoryLocks) endFencedTransactions(ctx context.Context) error {
	return retry.Poll(ctx, fencePollInterval, func() (bool, error) {
		isFree, err := l.callLockFunction(ctx, "pg_try_advisory_xact_lock", fenceLock)
		if err != nil {
			return false, err
		}
		if isFree {
			return true, nil
		}
		return false, l.terminateHolders(ctx, lockHolderFields{LockKey: l.backend.formatLockKey(fenceLock)})
	})
}
