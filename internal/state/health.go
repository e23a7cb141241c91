package state

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"onesource/internal/health"
)

// beaconResolution is the unit of a Beacon.
const beaconResolution = 250 * time.Millisecond

// Beacon is a time by the database's clock, which a leader publishes in the name of a session lock.
// That writes no WAL or binlog, and ends with the leader's connection. The zero Beacon means that there is none.
type Beacon int64

// NewBeacon returns the latest Beacon that is not after timestamp.
func NewBeacon(timestamp time.Time) Beacon {
	return Beacon(timestamp.UnixMicro() / beaconResolution.Microseconds())
}

// Time returns the zero time for the zero Beacon.
func (b Beacon) Time() time.Time {
	if b == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(b) * beaconResolution.Microseconds())
}

// BeaconLocks is the part of a Locks that publishes a beacon.
type BeaconLocks interface {
	// MoveBeacon takes the lock of beacon before it releases that of the previous one. It returns the database's time.
	MoveBeacon(ctx context.Context, beacon Beacon) (time.Time, error)
}

// LeaderStatus is what any process can see of the leader's session.
type LeaderStatus struct {
	// Name describes the process that holds LeaderLock, and is empty if none does.
	Name   string
	Beacon Beacon
	// Now is the database's time.
	Now time.Time
}

// MoveBeacon publishes beacon on the connection of this process's lease, and returns the database's time.
// Cancelling ctx may end the lease.
func (s *Store) MoveBeacon(ctx context.Context, beacon Beacon) (time.Time, error) {
	var now time.Time
	err := s.WithLeaseLocks(ctx, func(locks Locks) error {
		var err error
		now, err = locks.(BeaconLocks).MoveBeacon(ctx, beacon)
		return err
	})
	return now, err
}

// LoadHealthReport returns the last report of any leader, or the zero report if there is none.
// The beacon must be read first: a leader stores that a target has stalled before it moves the beacon past it.
func (s *Store) LoadHealthReport(ctx context.Context) (health.Report, error) {
	if s.NeedsMigration() {
		return health.Report{}, nil
	}
	rows, err := s.queryAll(ctx, scanValue[[]byte], `SELECT report FROM @health WHERE id = 1`)
	if err != nil || len(rows) == 0 {
		return health.Report{}, err
	}
	var report health.Report
	if err := json.Unmarshal(rows[0], &report); err != nil {
		// The next leader replaces it, and until then nothing counts as shown to be current.
		slog.Warn("ignoring a health report that is not valid JSON", "db", s.DB, "error", err)
		return health.Report{}, nil
	}
	return report, nil
}

// SaveHealthReport replaces the report. A crash that loses it also ends the lease, and so the beacon.
func (s *Store) SaveHealthReport(ctx context.Context, report health.Report) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return s.RunFenced(ctx, Asynchronous, func(tx Querier) error {
		if err := s.exec(ctx, tx, `DELETE FROM @health WHERE id = 1`); err != nil {
			return err
		}
		return s.exec(ctx, tx, `INSERT INTO @health VALUES (1, ?)`, escapeNonASCII(encoded))
	})
}

// escapeNonASCII returns equivalent JSON that a database of any encoding can store.
func escapeNonASCII(encoded []byte) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(string(encoded))) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
