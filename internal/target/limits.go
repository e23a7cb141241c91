package target

import (
	"context"
)

// Progress receives the row counts of a long task. Add is called concurrently.
type Progress interface {
	Start(totalRows, completedRows int64)
	Add(rowCount int64)
}

// Limits bounds the concurrency and the rate of a long task.
type Limits struct {
	Workers int
	// RowsPerSecond is zero if there is no limit.
	RowsPerSecond int
	// Throttle blocks until rowCount more rows may be processed.
	Throttle func(ctx context.Context, rowCount int) error
	// Progress may be nil.
	Progress Progress
}

// ClampRows reduces rowCount to what the rate limit allows in one second.
func (l Limits) ClampRows(rowCount int) int {
	if l.RowsPerSecond > 0 {
		return min(rowCount, l.RowsPerSecond)
	}
	return rowCount
}
