package mysqlstate

import (
	"context"
	"sync"

	"onesource/internal/state"
)

// clockSQL is the server's time in Unix microseconds.
const clockSQL = "timestampdiff(MICROSECOND, '1970-01-01', utc_timestamp(6))"

// ReadClock returns the server's time in Unix microseconds. Each TiDB node has its own clock, and this time orders
// history records and document versions, so there each result is greater than the previous one.
func (b *Backend) ReadClock(ctx context.Context, tx state.Querier) (int64, error) {
	isTiDB, err := b.isTiDB(ctx)
	if err != nil {
		return 0, err
	}
	var microseconds int64
	err = tx.Query(ctx, func(scan state.ScanFunc) error { return scan(&microseconds) }, "SELECT "+clockSQL)
	if err != nil || !isTiDB {
		return microseconds, err
	}
	return b.clock.advanceTo(microseconds), nil
}

// monotonicClock merges the readings of several clocks into an increasing sequence.
type monotonicClock struct {
	mutex  sync.Mutex
	latest int64
}

func (c *monotonicClock) advanceTo(reading int64) int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.latest = max(c.latest+1, reading)
	return c.latest
}
