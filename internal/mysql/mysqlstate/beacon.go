package mysqlstate

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"onesource/internal/state"
)

// The server cannot list user-level locks, so ReadLeader probes the name of each beacon between these two times.
const (
	// maxBeaconAge exceeds the wait_timeout that ends the session of a frozen leader.
	maxBeaconAge = 20 * time.Second
	// maxBeaconLead covers the time between reading the clock and probing.
	maxBeaconLead = 2 * time.Second
)

var _ state.BeaconLocks = (*locks)(nil)

func (b *Backend) formatBeaconName(beacon state.Beacon) string {
	return b.QualifyName(fmt.Sprintf("b%d", beacon))
}

// MoveBeacon relies on the server counting the acquisitions of one lock, if beacon has not changed.
func (l *locks) MoveBeacon(ctx context.Context, beacon state.Beacon) (time.Time, error) {
	var nowMicros int64
	var isAcquired, isReleased sql.NullBool
	scanRow := func(scan state.ScanFunc) error { return scan(&nowMicros, &isAcquired, &isReleased) }
	err := l.conn.Query(ctx, scanRow, "SELECT "+clockSQL+", get_lock(?, 0), release_lock(?)",
		l.backend.formatBeaconName(beacon), l.backend.formatBeaconName(l.beacon))
	if err != nil {
		return time.Time{}, err
	}
	l.beacon = beacon
	return time.UnixMicro(nowMicros), nil
}

// ReadLeader writes nothing. It names the leader by its connection id, or on TiDB by its host and process id.
func (b *Backend) ReadLeader(ctx context.Context) (state.LeaderStatus, error) {
	isTiDB, err := b.isTiDB(ctx)
	if err != nil {
		return state.LeaderStatus{}, err
	}
	if isTiDB {
		return b.readLeaderLease(ctx)
	}
	return b.probeLeaderLocks(ctx)
}

// probeLeaderLocks finds no beacon that is older than maxBeaconAge.
func (b *Backend) probeLeaderLocks(ctx context.Context) (state.LeaderStatus, error) {
	nowMicros, err := b.ReadClock(ctx, b)
	if err != nil {
		return state.LeaderStatus{}, err
	}
	now := time.UnixMicro(nowMicros)
	// In ascending order, the probes cannot miss a beacon that moves forward between two of them.
	var probes []string
	last := state.NewBeacon(now.Add(maxBeaconLead))
	for beacon := state.NewBeacon(now.Add(-maxBeaconAge)); beacon <= last; beacon++ {
		probes = append(probes, fmt.Sprintf("if(is_used_lock('%s'), %d, NULL)", b.formatBeaconName(beacon), beacon))
	}
	var name sql.NullString
	var beacon int64
	scanRow := func(scan state.ScanFunc) error { return scan(&name, &beacon) }
	query := "SELECT " + describeHolderSQL + ", coalesce(" + strings.Join(probes, ", ") + ", 0)"
	err = b.Query(ctx, scanRow, query, b.formatLockName(state.LeaderLock))
	return state.LeaderStatus{Name: name.String, Beacon: state.Beacon(beacon), Now: now}, err
}
