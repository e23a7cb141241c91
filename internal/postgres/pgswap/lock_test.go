package pgswap

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	errLockTimeout      = &pgconn.PgError{Code: "55P03"}
	errStatementTimeout = &pgconn.PgError{Code: "57014"}
	defaultTimeouts     = newAttemptTimeouts(500*time.Millisecond, time.Second)
)

func TestNewAttemptTimeouts_StayBelowMaxPauseAndDeadlockTimeout(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		maxPause, deadlockTimeout time.Duration
		expected                  attemptTimeouts
	}{
		{maxPause: 500 * ms, deadlockTimeout: time.Second, expected: attemptTimeouts{lock: 10 * ms, total: 400 * ms}},
		{maxPause: time.Minute, deadlockTimeout: 100 * ms, expected: attemptTimeouts{lock: 10 * ms, total: 80 * ms}},
		{maxPause: 10 * ms, deadlockTimeout: time.Second, expected: attemptTimeouts{lock: 4 * ms, total: 8 * ms}},
	} {
		assert.Equal(t, test.expected, newAttemptTimeouts(test.maxPause, test.deadlockTimeout))
	}
}

func TestRenderSettings_NeverDisablesTimeout(t *testing.T) {
	settings := newAttemptTimeouts(time.Second, time.Millisecond).renderSettings()
	assert.Contains(t, settings, "lock_timeout = 1;")
	assert.Contains(t, settings, "statement_timeout = 1;")
	assert.Regexp(t, "idle_in_transaction_session_timeout = 1$", settings)
}

func TestIsAbortedAttempt(t *testing.T) {
	for err, expected := range map[error]bool{
		nil:                            false,
		errLockTimeout:                 true,
		errStatementTimeout:            true,
		errDrainTimeout:                true,
		&pgconn.PgError{Code: "40P01"}: true,
		&pgconn.PgError{Code: "25P03"}: true,
		&pgconn.PgError{Code: "OS001"}: false,
		io.ErrUnexpectedEOF:            false,
	} {
		assert.Equal(t, expected, isAbortedAttempt(err), "%v", err)
	}
}

func TestRetryAttempts_RaisesLockTimeoutToHalfOfTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lockTimeouts []time.Duration
		err := retryAttempts(t.Context(), swapTask, defaultTimeouts, func(timeouts attemptTimeouts) error {
			lockTimeouts = append(lockTimeouts, timeouts.lock)
			if len(lockTimeouts) < 30 {
				return errLockTimeout
			}
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, []time.Duration{10 * time.Millisecond, 12500 * time.Microsecond}, lockTimeouts[:2])
		assert.Equal(t, 200*time.Millisecond, lockTimeouts[29])
	})
}

func TestRetryAttempts_StopsOnRepeatedStatementTimeoutOrOtherError(t *testing.T) {
	for _, test := range []struct {
		attemptErr, expectedErr error
		expectedAttemptCount    int
	}{
		{attemptErr: errStatementTimeout, expectedErr: ErrTooSlow, expectedAttemptCount: 10},
		{attemptErr: io.ErrUnexpectedEOF, expectedErr: io.ErrUnexpectedEOF, expectedAttemptCount: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			attemptCount := 0
			err := retryAttempts(t.Context(), swapTask, defaultTimeouts, func(attemptTimeouts) error {
				attemptCount++
				return test.attemptErr
			})
			assert.ErrorIs(t, err, test.expectedErr)
			assert.Equal(t, test.expectedAttemptCount, attemptCount)
		})
	}
}

func TestRetryAttempts_ReturnsCauseOfDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errDeadline := errors.New("deadline")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, errDeadline)
		defer cancel()
		err := retryAttempts(ctx, swapTask, defaultTimeouts, func(attemptTimeouts) error { return errLockTimeout })
		assert.ErrorIs(t, err, errDeadline)
		assert.ErrorContains(t, err, "table swap did not get its locks within --max-pause")
	})
}

func TestPauseBudget_KeepsLongestPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var budget PauseBudget
		for _, pause := range []time.Duration{time.Second, 3 * time.Second, 2 * time.Second} {
			err := budget.measurePause(func() error {
				time.Sleep(pause)
				return errLockTimeout
			})
			assert.ErrorIs(t, err, errLockTimeout)
		}
		assert.Equal(t, 3*time.Second, budget.LongestPause)
	})
}
