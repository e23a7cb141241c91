package postgres

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWaitForCapacity_DialsOncePerSecondUntilTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := &DB{shared: &sharedState{}}
		start := time.Now()
		dialCount := 0
		err := waitForCapacity(t.Context(), db.isSaturated, func() error {
			dialCount++
			db.shared.saturatedAt.Store(time.Now().UnixNano())
			return errNoCapacity
		})
		require.ErrorIs(t, err, errNoCapacity)
		assert.Equal(t, capacityTimeout, time.Since(start).Truncate(time.Second))
		assert.Equal(t, 31, dialCount)
	})
}

func TestWaitForCapacity_RetriesOnlyLackOfCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := []error{errNoCapacity, io.EOF, nil}
		err := waitForCapacity(t.Context(), func() bool { return false }, func() error {
			result := results[0]
			results = results[1:]
			return result
		})
		assert.Equal(t, io.EOF, err)
	})
}
