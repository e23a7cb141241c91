package target_test

import (
	"context"
	"io"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// serialKeyReader is a table with the keys 1 to rowCount.
type serialKeyReader struct {
	source.Reader
	rowCount int
}

func (r serialKeyReader) CountRows(_ context.Context, _ *schema.Table, keys schema.KeyRange) (int64, error) {
	if keys.After == nil {
		return int64(r.rowCount), nil
	}
	after, err := strconv.Atoi(string(*keys.After))
	return int64(r.rowCount - after), err
}

func (r serialKeyReader) FindNthKey(
	ctx context.Context, table *schema.Table, keys schema.KeyRange, n int,
) (*schema.Key, error) {
	remaining, err := r.CountRows(ctx, table, keys)
	if err != nil || int(remaining) < n {
		return nil, err
	}
	return new(formatKey(r.rowCount - int(remaining) + n)), nil
}

type progressCounter struct{ total, completed atomic.Int64 }

func (p *progressCounter) Start(totalRows, completedRows int64) {
	p.total.Store(totalRows)
	p.completed.Store(completedRows)
}

func (p *progressCounter) Add(rowCount int64) { p.completed.Add(rowCount) }

func skipThrottle(context.Context, int) error { return nil }

func TestPlanChunks(t *testing.T) {
	for name, test := range map[string]struct {
		rowCount, rowsPerSecond int
		expectedBounds          []schema.Key
	}{
		"empty table":  {},
		"partial last": {rowCount: 25, expectedBounds: []schema.Key{"10", "20"}},
		"rate limit":   {rowCount: 9, rowsPerSecond: 4, expectedBounds: []schema.Key{"4", "8"}},
	} {
		limits := target.Limits{RowsPerSecond: test.rowsPerSecond}
		plan, err := limits.PlanChunks(t.Context(), serialKeyReader{rowCount: test.rowCount}, nil, 10)
		require.NoError(t, err, name)
		assert.Equal(t, &state.ChunkPlan{Bounds: test.expectedBounds, RowCount: int64(test.rowCount)}, plan, name)
	}
}

func TestPlanCoarseChunks(t *testing.T) {
	for name, test := range map[string]struct {
		rowCount, maxChunkRows int
		expectedBounds         []schema.Key
	}{
		"small table":     {rowCount: 100, maxChunkRows: 1_000_000},
		"one per worker":  {rowCount: 140_000, maxChunkRows: 1_000_000, expectedBounds: []schema.Key{"75000"}},
		"limited by size": {rowCount: 140_000, maxChunkRows: 50_000, expectedBounds: []schema.Key{"50000", "100000"}},
	} {
		reader := serialKeyReader{rowCount: test.rowCount}
		plan, err := target.Limits{Workers: 2}.PlanCoarseChunks(t.Context(), reader, nil, test.maxChunkRows)
		require.NoError(t, err, name)
		assert.Equal(t, &state.ChunkPlan{Bounds: test.expectedBounds, RowCount: int64(test.rowCount)}, plan, name)
	}
}

func TestRunChunks_ResumesAndReportsProgress(t *testing.T) {
	progress := &progressCounter{}
	limits := target.Limits{Workers: 1, Throttle: skipThrottle, Progress: progress}
	plan := &state.ChunkPlan{Bounds: []schema.Key{"3", "6"}, RowCount: 10, CompletedChunks: []int{0}}
	processed := map[int]schema.KeyRange{}
	err := limits.RunChunks(t.Context(), plan, func(_ context.Context, number int, keys schema.KeyRange) error {
		processed[number] = keys
		return nil
	})
	require.NoError(t, err)
	expected := map[int]schema.KeyRange{
		1: {After: &plan.Bounds[0], Until: &plan.Bounds[1]},
		2: {After: &plan.Bounds[1]},
	}
	assert.Equal(t, expected, processed)
	assert.EqualValues(t, 10, progress.total.Load())
	assert.EqualValues(t, 10, progress.completed.Load())
}

func TestRunChunks_LimitsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := target.Limits{Workers: 2, Throttle: skipThrottle}
		plan := &state.ChunkPlan{Bounds: []schema.Key{"1", "2", "3", "4"}}
		start := time.Now()
		startSeconds := make([]float64, 5)
		err := limits.RunChunks(t.Context(), plan, func(_ context.Context, number int, _ schema.KeyRange) error {
			startSeconds[number] = time.Since(start).Seconds()
			time.Sleep(time.Second)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, []float64{0, 0, 1, 1, 2}, startSeconds)
	})
}

func TestRunChunks_FirstErrorCancelsOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := target.Limits{Workers: 2, Throttle: skipThrottle}
		plan := &state.ChunkPlan{Bounds: []schema.Key{"1"}}
		err := limits.RunChunks(t.Context(), plan, func(ctx context.Context, number int, _ schema.KeyRange) error {
			if number == 1 {
				return io.EOF
			}
			<-ctx.Done()
			return ctx.Err()
		})
		assert.ErrorIs(t, err, io.EOF)
	})
}
