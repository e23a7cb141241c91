package errs_test

import (
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestIsolateRowErrors_AppliesAllOtherItems(t *testing.T) {
	var applied, failed []int
	attempt := func(items []int) error {
		if slices.Contains(items, 3) || slices.Contains(items, 6) {
			return &errs.RowError{}
		}
		applied = append(applied, items...)
		return nil
	}
	onFailure := func(item int, _ *errs.RowError) { failed = append(failed, item) }
	require.NoError(t, errs.IsolateRowErrors([]int{1, 2, 3, 4, 5, 6, 7}, attempt, onFailure))
	assert.Equal(t, []int{1, 2, 4, 5, 7}, applied)
	assert.Equal(t, []int{3, 6}, failed)
}

func TestIsolateRowErrors_StopsAtOtherError(t *testing.T) {
	var attempts [][]int
	attempt := func(items []int) error {
		attempts = append(attempts, items)
		if len(attempts) == 1 {
			return &errs.RowError{}
		}
		return io.EOF
	}
	onFailure := func(item int, _ *errs.RowError) { t.Errorf("item %d was rejected", item) }
	assert.ErrorIs(t, errs.IsolateRowErrors([]int{1, 2, 3, 4}, attempt, onFailure), io.EOF)
	assert.Equal(t, [][]int{{1, 2, 3, 4}, {1, 2}}, attempts)
}

func TestIsolateRowErrors_AttemptsEachItemOnceIfMostFail(t *testing.T) {
	const failingCount = 1000
	items := make([]int, 4*failingCount)
	for i := range items {
		items[i] = i
	}
	attemptCount := 0
	attempt := func(items []int) error {
		attemptCount++
		if items[0] < failingCount {
			return &errs.RowError{}
		}
		return nil
	}
	var failed []int
	onFailure := func(item int, _ *errs.RowError) { failed = append(failed, item) }
	require.NoError(t, errs.IsolateRowErrors(items, attempt, onFailure))
	assert.Equal(t, items[:failingCount], failed)
	assert.Less(t, attemptCount, failingCount+30)
}
