package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"onesource/internal/health"
)

// operation is what a reader or a worker is doing.
type operation int

const (
	starting operation = iota
	waitingForWork

	// The operations of a reader.
	waitingForVisibility
	queueing

	// The operations of a worker.
	waitingForCommand
	waitingForPermit
	waitingForMirror
	waitingForThrottle
	applying
)

// activity lets the monitor see what a reader or a worker is doing, even while that goroutine is blocked.
type activity struct {
	mutex     sync.Mutex
	operation operation
	startTime time.Time
	// lockedRowsAt is when a worker last had to skip a locked row.
	lockedRowsAt time.Time
}

func (a *activity) begin(next operation) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.operation = next
	a.startTime = time.Now()
}

// getOperation returns the current operation, and how long it has lasted.
func (a *activity) getOperation() (operation, time.Duration) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.startTime.IsZero() {
		return a.operation, 0
	}
	return a.operation, time.Since(a.startTime)
}

func (a *activity) recordLockedRows(rowCount int) {
	if rowCount == 0 {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.lockedRowsAt = time.Now()
}

// hasLockedRows reports whether a row was skipped recently. A locked row is retried more often than that.
func (a *activity) hasLockedRows() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return time.Since(a.lockedRowsAt) < laggingThreshold
}

var errAttemptTimeout = errors.New("attempt timed out")

// attemptTimeout bounds an operation that may never return, as on a connection that drops every packet.
// The timeout doubles each time it is reached, so an operation that is merely long succeeds eventually.
type attemptTimeout struct {
	initial time.Duration
	// expiryCount is the number of timeouts since the last success.
	expiryCount int
}

// run calls work with a context that has the timeout. If that expires, it returns the Stall that describe returns.
func (t *attemptTimeout) run(
	ctx context.Context, describe func() health.Stall, work func(context.Context) error,
) error {
	timeout := t.initial << t.expiryCount
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errAttemptTimeout)
	defer cancel()
	err := work(ctx)
	if err == nil {
		t.expiryCount = 0
		return nil
	}
	if !errors.Is(context.Cause(ctx), errAttemptTimeout) {
		return err
	}
	t.expiryCount++
	return fmt.Errorf("timed out after %s: %w", timeout, &health.StallError{Stall: describe()})
}
