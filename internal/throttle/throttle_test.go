package throttle

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func measureWait(t *testing.T, throttler *Throttler, rowCount int) time.Duration {
	start := time.Now()
	require.NoError(t, throttler.Wait(t.Context(), rowCount))
	return time.Since(start)
}

func TestWait_LimitsRowsPerSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, 2500*time.Millisecond, measureWait(t, New("erp", 100, nil), 350))
		assert.Zero(t, measureWait(t, New("erp", 0, nil), 1_000_000))
	})
}

func TestWait_IsBoundedWhileReplicaLags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lag := time.Hour
		queryCount := 0
		throttler := New("erp", 0, func(context.Context) (time.Duration, error) {
			queryCount++
			return lag, nil
		})
		assert.InDelta(t, 5.5, measureWait(t, throttler, 1).Seconds(), 0.5)
		lag = time.Second
		queryCount = 0
		assert.Zero(t, measureWait(t, throttler, 1))
		assert.Zero(t, measureWait(t, throttler, 1))
		assert.Equal(t, 1, queryCount)
	})
}
