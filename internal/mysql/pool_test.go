package mysql

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestLeavesReserve(t *testing.T) {
	assert.True(t, connectionUsage{connected: 16, limit: 20}.leavesReserve(1))
	assert.False(t, connectionUsage{connected: 16, limit: 20}.leavesReserve(2))
	assert.True(t, connectionUsage{connected: 1000, limit: 0}.leavesReserve(2))
}

func TestWaitForConnection_RetriesShortage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attemptCount := 0
		result, err := new(pool).waitForConnection(t.Context(), func() (int, error) {
			attemptCount++
			if attemptCount < 3 {
				return 0, &shortageError{}
			}
			return attemptCount, nil
		})
		require.NoError(t, err)
		assert.Equal(t, 3, result)
	})
}

func TestWaitForConnection_NeverRepeatsSentStatement(t *testing.T) {
	attemptCount := 0
	_, err := new(pool).waitForConnection(t.Context(), func() (int, error) {
		attemptCount++
		return 0, assert.AnError
	})
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, 1, attemptCount)
}

func TestWaitForConnection_TimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := new(pool).waitForConnection(t.Context(), func() (int, error) {
			return 0, &shortageError{usage: connectionUsage{connected: 17, limit: 20}}
		})
		assert.True(t, errs.Is[*errs.UnreachableError](err))
		assert.ErrorContains(t, err, "Threads_connected is 17 and max_connections is 20")
	})
}
