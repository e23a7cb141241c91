package retry_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/retry"
)

var errShutdown = errors.New("shutdown")

func TestNewBackoff_DoublesUpToMaxAndResets(t *testing.T) {
	intervals := retry.NewBackoff(time.Second, 5*time.Second)
	for _, expected := range []time.Duration{1, 2, 4, 5, 5} {
		assert.Equal(t, expected*time.Second, intervals.NextBackOff())
	}
	intervals.Reset()
	assert.Equal(t, time.Second, intervals.NextBackOff())
}

func TestSleep_ReturnsCancellationCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), 3*time.Second, errShutdown)
		defer cancel()
		require.NoError(t, retry.Sleep(ctx, 2*time.Second))
		assert.Equal(t, 2*time.Second, time.Since(start))
		assert.Same(t, errShutdown, retry.Sleep(ctx, time.Hour))
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestPoll_BacksOffUntilDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var callMillis []int64
		err := retry.Poll(t.Context(), 5*time.Millisecond, func() (bool, error) {
			callMillis = append(callMillis, time.Since(start).Milliseconds())
			return len(callMillis) == 6, nil
		})
		require.NoError(t, err)
		assert.Equal(t, []int64{0, 1, 3, 7, 12, 17}, callMillis)
	})
}

func TestPoll_CallsOnceWhenAlreadyCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(errShutdown)
		assert.NoError(t, retry.Poll(ctx, time.Second, func() (bool, error) { return true, nil }))
		assert.Same(t, io.EOF, retry.Poll(ctx, time.Second, func() (bool, error) { return false, io.EOF }))
		assert.Same(t, errShutdown, retry.Poll(ctx, time.Second, func() (bool, error) { return false, nil }))
	})
}

func TestUntilTimeout_RetriesOnlyTransientErrors(t *testing.T) {
	authErr := &errs.AuthError{DB: "erp"}
	problem := &errs.Problem{Message: "no key"}
	for name, test := range map[string]struct {
		results  []error
		expected error
	}{
		"success":                {results: []error{nil}},
		"transient then success": {results: []error{io.EOF, io.EOF, nil}},
		"authentication":         {results: []error{authErr}, expected: authErr},
		"transient then problem": {results: []error{io.EOF, problem}, expected: problem},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				attemptCount := 0
				err := retry.UntilTimeout(t.Context(), time.Minute, func() error {
					attemptCount++
					return test.results[attemptCount-1]
				})
				assert.Equal(t, test.expected, err)
				assert.Len(t, test.results, attemptCount)
			})
		})
	}
}

func TestUntilTimeout_ReturnsLastErrorAfterTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := retry.UntilTimeout(t.Context(), 3*time.Second, func() error { return io.EOF })
		assert.Same(t, io.EOF, err)
		// Ten doubling intervals take 1,023 ms, and later ones take a second each.
		assert.Equal(t, 3023*time.Millisecond, time.Since(start))
	})
}
