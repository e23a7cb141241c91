package pgstate

import (
	"context"
	"strconv"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/state"
)

var _ state.BeaconLocks = (*advisoryLocks)(nil)

var (
	moveBeaconSQL = renderFixed("move_beacon")
	readLeaderSQL = renderFixed("read_leader")
)

// formatBeaconKey returns the key of an advisory lock: the job's key, followed by the low 32 bits of beacon.
func (b *Backend) formatBeaconKey(beacon state.Beacon) string {
	if beacon == 0 {
		return "0"
	}
	return strconv.FormatUint(uint64(b.getJobKey())<<32|uint64(uint32(beacon)), 10)
}

// restoreBeacon returns the beacon nearest to now that has lowBits.
func restoreBeacon(lowBits uint32, now time.Time) state.Beacon {
	current := state.NewBeacon(now)
	return current + state.Beacon(int32(lowBits-uint32(current)))
}

func (l *advisoryLocks) MoveBeacon(ctx context.Context, beacon state.Beacon) (time.Time, error) {
	nowMicros, err := postgres.QueryUint(ctx, l.conn, moveBeaconSQL,
		l.backend.formatBeaconKey(beacon), l.backend.formatBeaconKey(l.beacon))
	if err != nil {
		return time.Time{}, err
	}
	l.beacon = beacon
	return time.UnixMicro(int64(nowMicros)), nil
}

// leaderRow is the result of sql/read_leader.sql.
type leaderRow struct {
	Name       string
	BeaconBits *uint32
	NowMicros  int64
}

// ReadLeader names the leader by its application_name.
func (b *Backend) ReadLeader(ctx context.Context) (state.LeaderStatus, error) {
	rows, err := postgres.QueryCatalog[leaderRow](ctx, b, readLeaderSQL,
		postgres.FormatOID(b.getJobKey()), strconv.Itoa(int(state.LeaderLock)))
	if err != nil {
		return state.LeaderStatus{}, err
	}
	leader := state.LeaderStatus{Name: rows[0].Name, Now: time.UnixMicro(rows[0].NowMicros)}
	if rows[0].BeaconBits != nil {
		leader.Beacon = restoreBeacon(*rows[0].BeaconBits, leader.Now)
	}
	return leader, nil
}
