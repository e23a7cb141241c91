package engine

import (
	"sync"
	"time"

	"onesource/internal/plan"
)

// minRetentionTime lets a new runner queue the work of a phase change before an empty queue counts as its end.
const minRetentionTime = 10 * time.Second

// retainedLimit keeps the rate limit of a command that ended early, for the work that it left in the queues.
// Interrupting a throttled cutover would otherwise correct the rest of the table at full speed.
type retainedLimit struct {
	mutex sync.Mutex
	// scope is that of the last such command, or nil.
	scope      *plan.Scope
	retainedAt time.Time
	// isDrained is keyed by target id.
	isDrained map[string]bool
}

// retain does nothing if scope has no rate limit.
func (l *retainedLimit) retain(scope *plan.Scope) {
	if scope.Runtime.RowsPerSecond == 0 {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.scope = scope
	l.retainedAt = time.Now()
	l.isDrained = map[string]bool{}
}

// findScope returns nil once t has drained its queue.
func (l *retainedLimit) findScope(t *plan.Target) *plan.Scope {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.isDrained[t.ID] {
		return nil
	}
	return l.scope
}

func (l *retainedLimit) markDrained(t *plan.Target) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.scope != nil && time.Since(l.retainedAt) > minRetentionTime {
		l.isDrained[t.ID] = true
	}
}
