package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
)

const (
	minConflictRetryInterval = 200 * time.Millisecond
	// idleConflictRetryDelay is added to the interval while no other row of the target changes.
	idleConflictRetryDelay = time.Minute
)

// conflictSchedule times the retries of rows that violate a constraint together with another row,
// as a change to that row can resolve the conflict. The zero value is due at once.
type conflictSchedule struct {
	mutex sync.Mutex
	// isEmpty is set once a retry has found no conflicts.
	isEmpty   bool
	nextRetry time.Time
	// interval grows with the number of conflicts.
	interval time.Duration
}

// getDelay returns zero if a retry is due.
func (s *conflictSchedule) getDelay() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isEmpty {
		return time.Hour
	}
	return max(time.Until(s.nextRetry), 0)
}

func (s *conflictSchedule) recordRejected(rows []schema.RejectedRow) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.isEmpty && slices.ContainsFunc(rows, func(row schema.RejectedRow) bool { return row.IsConflict }) {
		s.isEmpty = false
		s.nextRetry = time.Now().Add(s.interval)
	}
}

// recordProgress brings the next retry forward, after a row other than the conflicting ones has changed.
func (s *conflictSchedule) recordProgress() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	earliest := time.Now().Add(s.interval)
	if earliest.Before(s.nextRetry) {
		s.nextRetry = earliest
	}
}

// recordRetry needs mutex to be held.
func (s *conflictSchedule) recordRetry(rowCount int) {
	s.isEmpty = rowCount == 0
	s.interval = minConflictRetryInterval + time.Duration(rowCount)*retryDelayPerRow
	s.nextRetry = time.Now().Add(idleConflictRetryDelay + s.interval)
}

// enqueueConflicts queues the conflicting rows as one batch, in which unique values that form a cycle can be exchanged.
func (w *worker) enqueueConflicts(ctx context.Context) (rowCount int, err error) {
	// The lock keeps a conflict that is recorded during the query from being overwritten by an empty result.
	w.conflictSchedule.mutex.Lock()
	defer w.conflictSchedule.mutex.Unlock()
	var keys []schema.Key
	err = w.store.VisitConflicts(ctx, w.target.ID, maxHighPriorityKeys, func(row schema.RejectedRow) error {
		keys = append(keys, row.Key)
		return nil
	})
	if err != nil {
		return 0, err
	}
	w.conflictSchedule.recordRetry(len(keys))
	if len(keys) == 0 {
		return 0, nil
	}
	return len(keys), w.enqueueKeys(ctx, w.runner.newWatermark(), keys, state.HighPriority)
}
