package mysqlstate

import (
	"context"
	"strconv"

	"onesource/internal/mysql"
	"onesource/internal/state"
)

// describeHolderSQL is NULL if no session holds the lock.
const describeHolderSQL = "concat('onesource on connection ', is_used_lock(?))"

// locks implements state.Locks by the user-level locks of one session.
type locks struct {
	conn    *mysql.Conn
	backend *Backend
	// beacon is the one whose lock the session holds.
	beacon state.Beacon
}

// OpenLocks reserves a connection, and writes nothing. Its locks last until it is closed, or idle for its wait_timeout.
// On TiDB they are leases, which last until Close or for state.FrozenTimeout without a heartbeat.
func (b *Backend) OpenLocks(ctx context.Context) (state.Locks, error) {
	isTiDB, err := b.isTiDB(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := b.db.ReserveConn(ctx)
	if err != nil {
		return nil, err
	}
	if isTiDB {
		return newLeases(conn, b), nil
	}
	return &locks{conn: conn, backend: b}, nil
}

// formatLockName must give the same name in every release, so that their processes exclude each other.
func (b *Backend) formatLockName(lock state.Lock) string {
	return b.QualifyName(strconv.Itoa(int(lock)))
}

func (l *locks) TryLock(ctx context.Context, lock state.Lock) (bool, error) {
	isAcquired, err := l.conn.QueryString(ctx, "SELECT get_lock(?, 0)", l.backend.formatLockName(lock))
	return isAcquired == "1", err
}

func (l *locks) IsHeld(ctx context.Context, lock state.Lock) (bool, error) {
	const query = "SELECT is_used_lock(?) <> connection_id()"
	isHeld, err := l.conn.QueryString(ctx, query, l.backend.formatLockName(lock))
	return isHeld == "1", err
}

func (l *locks) DescribeHolder(ctx context.Context, lock state.Lock) (string, error) {
	return l.conn.QueryString(ctx, "SELECT "+describeHolderSQL, l.backend.formatLockName(lock))
}

// EvictFrozen does nothing, as the server ends an idle session after its wait_timeout.
func (l *locks) EvictFrozen(context.Context, state.Lock) error {
	return nil
}

// Fence writes a new epoch. The write waits for the shared locks of RunFenced transactions in progress.
func (l *locks) Fence(ctx context.Context) error {
	if err := l.backend.ensureEpochTable(ctx, l.conn); err != nil {
		return err
	}
	return l.backend.writeEpoch(ctx, l.conn)
}

func (l *locks) Close() {
	l.conn.Close()
}
