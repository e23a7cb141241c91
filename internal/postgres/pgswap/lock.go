package pgswap

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/retry"
)

// PauseBudget limits how long one lock attempt may block the application, and records the longest pause.
type PauseBudget struct {
	MaxPause     time.Duration
	LongestPause time.Duration
}

// measurePause runs work that may block the application.
func (b *PauseBudget) measurePause(work func() error) error {
	startTime := time.Now()
	err := work()
	b.LongestPause = max(b.LongestPause, time.Since(startTime))
	return err
}

// ErrTooSlow means that attempts keep reaching statement_timeout, so that more would only pause the application.
var ErrTooSlow = errors.New("the statement is too slow for --max-pause")

// errDrainTimeout aborts an attempt that did not drain the queue within its share of the pause.
var errDrainTimeout = errors.New("draining the queue under the lock timed out")

const (
	initialLockTimeout   = 10 * time.Millisecond
	maxStatementTimeouts = 10
	attemptLogInterval   = 10 * time.Second
)

// Patterns for pg_locks.mode. Neither matches autovacuum's lock, as the server cancels an autovacuum that blocks.
const (
	writeLockModes     = "^RowExclusive"
	readWriteLockModes = "^(AccessShare|Row)"
)

// lockRequest describes the locks that an attempt needs.
type lockRequest struct {
	// task names the step in log lines and errors.
	task string
	oids []uint32
	// conflictingModes matches the locks of other transactions that would block the attempt.
	conflictingModes string
}

// waitForHolders waits, without locking, for the transactions that hold a conflicting lock now.
func (r lockRequest) waitForHolders(ctx context.Context, backend *pgstate.Backend) error {
	query := renderStatic("list_lock_holders")
	return backend.DB.WaitForTransactions(ctx, r.task, query, formatOIDs(r.oids), r.conflictingModes)
}

// attemptTimeouts bounds one attempt.
type attemptTimeouts struct {
	// lock bounds the wait for each lock. It is at most half of total.
	lock  time.Duration
	total time.Duration
}

// newAttemptTimeouts keeps an attempt shorter than deadlockTimeout. The application's deadlock check then never runs
// during one, so the application is never the deadlock victim.
func newAttemptTimeouts(maxPause, deadlockTimeout time.Duration) attemptTimeouts {
	total := min(maxPause, deadlockTimeout) * 4 / 5
	return attemptTimeouts{lock: min(initialLockTimeout, total/2), total: total}
}

// readInitialTimeouts returns the timeouts of the first attempt.
func (b *PauseBudget) readInitialTimeouts(ctx context.Context, backend *pgstate.Backend) (attemptTimeouts, error) {
	const query = "SELECT setting || 'ms' FROM pg_settings WHERE name = 'deadlock_timeout'"
	setting, err := postgres.QueryValue(ctx, backend.DB, query)
	if err != nil {
		return attemptTimeouts{}, err
	}
	deadlockTimeout, err := time.ParseDuration(setting)
	if err != nil {
		return attemptTimeouts{}, fmt.Errorf("%s: parsing deadlock_timeout: %w", backend.DB.Name, err)
	}
	return newAttemptTimeouts(b.MaxPause, deadlockTimeout), nil
}

func (t attemptTimeouts) increaseLockTimeout() attemptTimeouts {
	return attemptTimeouts{lock: min(t.lock*5/4, t.total/2), total: t.total}
}

// getHoldTimeout returns the time that remains once the lock is held.
func (t attemptTimeouts) getHoldTimeout() time.Duration { return t.total - t.lock }

// renderSettings never renders 0, which would disable a timeout.
func (t attemptTimeouts) renderSettings() string {
	return templates.Render("set_timeouts", struct{ Lock, Statement, Idle int64 }{
		Lock:      max(t.lock.Milliseconds(), 1),
		Statement: max(t.total.Milliseconds(), 1),
		Idle:      max(t.getHoldTimeout().Milliseconds(), 1),
	})
}

// retryOnLockTimeout runs attempt until it gets its locks, fails for another reason, or ctx ends.
func (b *PauseBudget) retryOnLockTimeout(
	ctx context.Context, backend *pgstate.Backend, request lockRequest, attempt func(attemptTimeouts) error,
) error {
	timeouts, err := b.readInitialTimeouts(ctx, backend)
	if err != nil {
		return err
	}
	return retryAttempts(ctx, request.task, timeouts, func(timeouts attemptTimeouts) error {
		// A lock request that queues behind a long transaction would block the application and still time out.
		if err := request.waitForHolders(ctx, backend); err != nil {
			return err
		}
		return attempt(timeouts)
	})
}

// retryAttempts raises the lock timeout with each attempt, and lets the application run five times as long in between.
func retryAttempts(
	ctx context.Context, task string, timeouts attemptTimeouts, attempt func(attemptTimeouts) error,
) error {
	statementTimeoutCount := 0
	nextLogTime := time.Now().Add(attemptLogInterval)
	for attemptCount := 1; ; attemptCount++ {
		err := attempt(timeouts)
		if !isAbortedAttempt(err) {
			return err
		}
		if time.Now().After(nextLogTime) {
			slog.WarnContext(ctx, "no attempt has finished within --max-pause yet; retrying",
				"task", task, "attempts", attemptCount, "timeout", timeouts.total, "error", err)
			nextLogTime = time.Now().Add(attemptLogInterval)
		}
		if postgres.IsStatementTimeout(err) {
			statementTimeoutCount++
		}
		if statementTimeoutCount == maxStatementTimeouts {
			return fmt.Errorf("%s got its locks %d times, but did not finish within %v; "+
				"choose fewer tables with --only, or raise --max-pause: %w",
				task, statementTimeoutCount, timeouts.total, ErrTooSlow)
		}
		if err := retry.Sleep(ctx, 5*timeouts.lock); err != nil {
			return fmt.Errorf("%s did not get its locks within --max-pause: %w", task, err)
		}
		timeouts = timeouts.increaseLockTimeout()
	}
}

// isAbortedAttempt reports whether an attempt timed out, and so certainly had no effect.
func isAbortedAttempt(err error) bool {
	const idleInTransactionTimeout = "25P03"
	return postgres.IsBlocked(err) ||
		postgres.GetSQLState(err) == idleInTransactionTimeout ||
		errors.Is(err, errDrainTimeout)
}

type lockFields struct{ Tables []string }

func renderMaintenanceLock(tables ...string) string {
	return templates.Render("lock_maintenance", lockFields{Tables: tables})
}

// renderWriterLock sets the timeouts in the same message as the lock request.
func renderWriterLock(table string, timeouts attemptTimeouts) string {
	return timeouts.renderSettings() + ";\n" + templates.Render("lock_writers", lockFields{Tables: []string{table}})
}
