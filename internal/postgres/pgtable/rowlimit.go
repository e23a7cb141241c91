package pgtable

import (
	"cmp"
	"sync"
	"time"

	"onesource/internal/postgres"
)

const (
	// writeTimeout bounds how long a statement that writes several rows of a live table holds their locks.
	writeTimeout = 100 * time.Millisecond
	// maxRowsPerWrite is the most rows of a live table that one transaction writes.
	maxRowsPerWrite = 1000
)

// getStatementTimeout returns timeout, or zero for no timeout if rowCount is 1, as that write cannot be bisected.
func getStatementTimeout(rowCount int, timeout time.Duration) time.Duration {
	if rowCount == 1 {
		return 0
	}
	return timeout
}

// rowLimit adapts the number of rows in a write to what the table's triggers and indexes allow within writeTimeout.
// The zero value allows maxRowsPerWrite rows.
type rowLimit struct {
	mutex sync.Mutex
	limit int
	// successCount counts the slow writes of a full batch since the limit last changed.
	successCount int
}

func (r *rowLimit) getLimit() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return cmp.Or(r.limit, maxRowsPerWrite)
}

// recordWrite adapts the limit to a write. Only the server's timeout lowers it, as elapsed includes network delay.
func (r *rowLimit) recordWrite(rowCount int, elapsed time.Duration, err error) {
	const successesToGrow = 20
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case postgres.IsStatementTimeout(err):
		r.limit = max(rowCount/4, 1)
		r.successCount = 0
	case err != nil || r.limit == 0 || rowCount < r.limit:
		// Such a write does not show that a higher limit is safe.
	case elapsed < writeTimeout/3:
		r.limit = min(2*r.limit, maxRowsPerWrite)
	case r.successCount < successesToGrow:
		r.successCount++
	default:
		r.limit = min(r.limit+r.limit/4+1, maxRowsPerWrite)
		r.successCount = 0
	}
}
