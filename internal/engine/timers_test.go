package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

var errTransient = errors.New("connection reset")

func TestRetryState_BacksOffAndSavesEachErrorOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved []string
		retries := NewRetryState("index")
		retries.saveError = func(_ context.Context, message string) error {
			saved = append(saved, message)
			return nil
		}
		start := time.Now()
		var attemptTimes []int64
		err := retries.retry(t.Context(), func() error {
			attemptTimes = append(attemptTimes, time.Since(start).Milliseconds())
			if len(attemptTimes) < 9 {
				return errTransient
			}
			return nil
		})
		require.NoError(t, err)
		retries.saveSuccess(t.Context())
		assert.Equal(t, []int64{0, 60, 180, 420, 900, 1860, 3780, 5780, 7780}, attemptTimes)
		assert.Equal(t, []string{"connection reset", ""}, saved)
	})
}

func TestRetryState_DoesNotRetryFatalErrors(t *testing.T) {
	for _, fatal := range []error{errs.ErrFenced, errs.ErrReplan} {
		attemptCount := 0
		err := NewRetryState("index").retry(t.Context(), func() error {
			attemptCount++
			return fatal
		})
		require.ErrorIs(t, err, fatal)
		assert.Equal(t, 1, attemptCount)
	}
}

func TestRetryState_ReportsPersistentErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transient := NewRetryState("index")
		permanent := NewRetryState("index")
		for range maxPermanentAttempts {
			require.NoError(t, permanent.getPersistentError())
			transient.recordFailure(t.Context(), errTransient)
			permanent.recordFailure(t.Context(), &errs.Problem{Message: "no privilege"})
		}
		require.EqualError(t, permanent.getPersistentError(), "index: no privilege")
		require.NoError(t, transient.getPersistentError())
		time.Sleep(retryTimeout + time.Second)
		require.ErrorIs(t, transient.getPersistentError(), errTransient)
		transient.RecordSuccess()
		require.NoError(t, transient.getPersistentError())
	})
}

func TestPreferCause_KeepsAuthenticationErrors(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	assert.Equal(t, errTransient, preferCause(ctx, errTransient))
	cancel(errs.ErrFenced)
	authErr := &errs.AuthError{}
	assert.Equal(t, errs.ErrFenced, preferCause(ctx, errTransient))
	assert.Equal(t, authErr, preferCause(ctx, authErr))
	assert.NoError(t, preferCause(ctx, nil))
}

func TestRejectedSchedule_DoublesUntilNoRowIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var schedule rejectedSchedule
		assert.False(t, schedule.isDue())
		const rowCount = 50 // adds one second
		schedule.start(rowCount)
		for _, seconds := range []time.Duration{3, 5, 9, 17, 33, 61, 61} {
			time.Sleep(seconds*time.Second - time.Millisecond)
			assert.False(t, schedule.isDue())
			time.Sleep(time.Millisecond)
			assert.True(t, schedule.isDue())
			schedule.recordRetry(rowCount)
		}
		schedule.recordRetry(0)
		time.Sleep(time.Hour)
		assert.False(t, schedule.isDue())
	})
}

func TestConflictSchedule_RetriesSoonAfterAnotherRowChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var schedule conflictSchedule
		assert.Zero(t, schedule.getDelay())
		schedule.recordRetry(0)
		schedule.recordRejected([]schema.RejectedRow{{Key: "a"}})
		assert.Equal(t, time.Hour, schedule.getDelay())
		schedule.recordRejected([]schema.RejectedRow{{Key: "a", IsConflict: true}})
		assert.Equal(t, 200*time.Millisecond, schedule.getDelay())
		schedule.recordRetry(10)
		assert.Equal(t, time.Minute+400*time.Millisecond, schedule.getDelay())
		schedule.recordProgress()
		assert.Equal(t, 400*time.Millisecond, schedule.getDelay())
	})
}

func TestFreshness_IsLostAfterLongBulkBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := freshness{invalidated: notify.NewSignal()}
		bulk := []state.QueueEntry{newEntry(state.BulkPriority, 1, "a")}
		resync := []state.QueueEntry{{Priority: state.BulkPriority, Input: state.ResyncInput}}
		for _, entries := range [][]state.QueueEntry{resync, resync, bulk} {
			f.observeQueue(entries)
			assert.True(t, f.isUsable())
			time.Sleep(11 * time.Second)
		}
		f.observeQueue(bulk)
		assert.False(t, f.isUsable())
		f.isMasterUnreachable.Store(true)
		assert.True(t, f.isUsable())
	})
}

func newTestReader(db string) *reader {
	runner := &Runner{Scope: &plan.Scope{Name: "erp"}}
	return newReader(runner, &plan.Source{DB: db}, state.Checkpoint{})
}

func TestWaitForBatch_LingersUnlessCallerWaits(t *testing.T) {
	cases := []struct {
		name            string
		db              string
		rate            float64
		requestedOffset uint64
		expected        time.Duration
	}{
		{name: "master", db: "mdm", rate: 9000, expected: 2 * time.Millisecond},
		{name: "low rate", db: "erp", rate: 10, expected: 15 * time.Millisecond},
		{name: "high rate", db: "erp", rate: 3000, expected: 120 * time.Millisecond},
		{name: "very high rate", db: "erp", rate: 90000, expected: 500 * time.Millisecond},
		{name: "caller waits", db: "erp", rate: 90000, requestedOffset: 100},
	}
	for _, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			r := newTestReader(c.db)
			r.transactionsPerSecond = c.rate
			r.requestedOffset.Store(c.requestedOffset)
			buffer := source.NewBuffer(1, source.Position{})
			buffer.AdvancePosition(source.Position{Offset: 100})
			start := time.Now()
			assert.True(t, r.waitForBatch(t.Context(), buffer))
			assert.Equal(t, c.expected, time.Since(start), c.name)
		})
	}
}

func TestNeedsCheckpoint_SkipsIdleBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTestReader("erp")
		r.lastCheckpointTime = time.Now()
		near := source.Position{Offset: 100}
		far := source.Position{Offset: 1 << 20}
		assert.True(t, r.needsCheckpoint(&source.Batch{End: near, OldestCommit: time.Now()}, source.Position{}))
		assert.True(t, r.needsCheckpoint(&source.Batch{End: near, AwaitsAcknowledgement: true}, source.Position{}))
		assert.False(t, r.needsCheckpoint(&source.Batch{End: far}, source.Position{}))
		time.Sleep(time.Second)
		assert.True(t, r.needsCheckpoint(&source.Batch{End: far}, source.Position{}))
		assert.False(t, r.needsCheckpoint(&source.Batch{End: near}, source.Position{}))
	})
}
