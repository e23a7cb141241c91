package mysqlstate

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"onesource/internal/connect"
	"onesource/internal/mysql"
	"onesource/internal/state"
)

const (
	// minRenewalInterval is below the interval of a session's heartbeats, so that each of those renews.
	minRenewalInterval = 500 * time.Millisecond
	// releaseTimeout bounds Close. A lease that is not released expires.
	releaseTimeout = 5 * time.Second
)

var errLeaseExpired = errors.New("a lease of this process expired, or its row was deleted")

// leases implements state.Locks by rows that expire, for TiDB. Its user-level locks cannot be tested without a wait,
// and do not show their holder.
//
// Leases only choose the leader. If two processes both take themselves for it, the epoch lets just one of them commit.
type leases struct {
	conn    *mysql.Conn
	backend *Backend
	// owner identifies this session in the lease table.
	owner     string
	heldLocks map[state.Lock]bool
	renewedAt time.Time
	// hasWritten is false for a session that only reads, whose Close must write nothing.
	hasWritten bool
}

var _ state.BeaconLocks = (*leases)(nil)

func newLeases(conn *mysql.Conn, backend *Backend) *leases {
	return &leases{conn: conn, backend: backend, owner: rand.Text(), heldLocks: map[state.Lock]bool{}}
}

func (l *leases) execTemplate(ctx context.Context, name string, args ...any) error {
	return l.conn.Exec(ctx, l.backend.renderLeaseSQL(name), args...)
}

func (l *leases) TryLock(ctx context.Context, lock state.Lock) (bool, error) {
	current, err := l.readUnexpiredLease(ctx, lock)
	if err != nil {
		return false, err
	}
	if current.owner == "" {
		if err := l.insertLease(ctx, lock); err != nil {
			return false, err
		}
		// Of several sessions that found the lock free, the primary key admits one.
		current, err = l.backend.readLease(ctx, l.conn, lock)
	}
	if err != nil || current.owner != l.owner {
		return false, err
	}
	l.heldLocks[lock] = true
	return true, nil
}

// insertLease does nothing if lock has a row. It creates the lease table if that is missing.
func (l *leases) insertLease(ctx context.Context, lock state.Lock) error {
	l.hasWritten = true
	holder := connect.GetApplicationName()
	insertRow := func() error { return l.execTemplate(ctx, "insert_lease", int(lock), l.owner, holder) }
	if err := insertRow(); !isMissingTable(err) {
		return err
	}
	if err := l.conn.Exec(ctx, l.backend.renderDDL("create_state_database")); err != nil {
		return err
	}
	if err := l.execTemplate(ctx, "create_lease_table"); err != nil {
		return err
	}
	return insertRow()
}

// readUnexpiredLease deletes a lease that has expired. Otherwise its holder could renew it through a node whose clock
// is behind, after this process has acted on the expiry.
func (l *leases) readUnexpiredLease(ctx context.Context, lock state.Lock) (lease, error) {
	current, err := l.backend.readLease(ctx, l.conn, lock)
	if err != nil || !current.isExpired {
		return current, err
	}
	if err := l.execTemplate(ctx, "delete_expired_leases"); err != nil && !isMissingTable(err) {
		return lease{}, err
	}
	return l.backend.readLease(ctx, l.conn, lock)
}

// IsHeld also renews this session's leases.
func (l *leases) IsHeld(ctx context.Context, lock state.Lock) (bool, error) {
	if len(l.heldLocks) > 0 && time.Since(l.renewedAt) >= minRenewalInterval {
		if err := l.renewLeases(ctx); err != nil {
			return false, err
		}
	}
	current, err := l.readUnexpiredLease(ctx, lock)
	return current.owner != "" && current.owner != l.owner, err
}

// renewLeases returns errLeaseExpired unless the session still has every lock that it acquired.
func (l *leases) renewLeases(ctx context.Context) error {
	startTime := time.Now()
	if err := l.execTemplate(ctx, "renew_leases", l.owner); err != nil {
		return err
	}
	var leaseCount int
	scanCount := func(scan state.ScanFunc) error { return scan(&leaseCount) }
	if err := l.conn.Query(ctx, scanCount, l.backend.renderLeaseSQL("count_own_leases"), l.owner); err != nil {
		return err
	}
	if leaseCount < len(l.heldLocks) {
		return errLeaseExpired
	}
	l.renewedAt = startTime
	return nil
}

func (l *leases) DescribeHolder(ctx context.Context, lock state.Lock) (string, error) {
	current, err := l.backend.readLease(ctx, l.conn, lock)
	if current.isExpired {
		return "", err
	}
	return current.holder, err
}

// EvictFrozen does nothing, as the lease of a frozen holder expires.
func (l *leases) EvictFrozen(context.Context, state.Lock) error {
	return nil
}

// Fence commits a new epoch together with a renewal, so that a process whose lease has expired meanwhile cannot fence
// its successor. After an error, Close rolls the transaction back.
func (l *leases) Fence(ctx context.Context) error {
	if err := l.backend.ensureEpochTable(ctx, l.conn); err != nil {
		return err
	}
	if err := l.conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	if err := l.backend.writeEpoch(ctx, l.conn); err != nil {
		return err
	}
	if err := l.renewLeases(ctx); err != nil {
		return err
	}
	return l.conn.Exec(ctx, "COMMIT")
}

// MoveBeacon stores beacon in the leader's lease, with which it ends.
func (l *leases) MoveBeacon(ctx context.Context, beacon state.Beacon) (time.Time, error) {
	if err := l.execTemplate(ctx, "update_beacon", int64(beacon), int(state.LeaderLock), l.owner); err != nil {
		return time.Time{}, err
	}
	nowMicros, err := l.backend.ReadClock(ctx, l.conn)
	return time.UnixMicro(nowMicros), err
}

// Close releases the leases through the pool, as the session's own connection may have failed.
func (l *leases) Close() {
	l.conn.Close()
	if !l.hasWritten {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	if err := l.backend.releaseLeases(ctx, l.owner); err != nil && !isMissingTable(err) {
		slog.Warn("releasing the job's leases failed; they will expire",
			"db", l.backend.db.Name, "timeout", state.FrozenTimeout, "error", err)
	}
}
