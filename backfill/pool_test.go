package backfill

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

type fakeChunkStore struct {
	mutex sync.Mutex
	plans map[string]*state.ChunkPlan
}

func (s *fakeChunkStore) LoadChunkPlan(_ context.Context, targetID string) (*state.ChunkPlan, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if stored, ok := s.plans[targetID]; ok {
		return new(*stored), nil
	}
	return nil, nil
}

func (s *fakeChunkStore) SaveChunkPlan(_ context.Context, targetID string, chunks *state.ChunkPlan) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.plans[targetID] = new(*chunks)
	return nil
}

func (s *fakeChunkStore) MarkChunkDone(
	_ context.Context, _ state.Querier, targetID string, index int, _ []schema.RejectedRow,
) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.plans[targetID].CompletedChunks = append(s.plans[targetID].CompletedChunks, index)
	return nil
}

// fakeWriter has three chunks of 10 rows.
type fakeWriter struct {
	target.Target
	copyChunk   func(target.Chunk) error
	planCount   int
	finishCount int
}

func (w *fakeWriter) PlanChunks(context.Context, target.Limits) (*state.ChunkPlan, error) {
	w.planCount++
	return &state.ChunkPlan{Bounds: []schema.Key{"10", "20"}, RowCount: 30}, nil
}

func (w *fakeWriter) CopyChunk(ctx context.Context, chunk target.Chunk) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return w.copyChunk(chunk)
}

func (w *fakeWriter) FinishBackfill(context.Context, int) error {
	w.finishCount++
	return nil
}

func newTestPool(workerCount int) (*workerPool, *fakeChunkStore) {
	store := &fakeChunkStore{plans: map[string]*state.ChunkPlan{}}
	newLimits := func(string) target.Limits {
		return target.Limits{Workers: workerCount, Throttle: func(context.Context, int) error { return nil }}
	}
	return newWorkerPool(store, workerCount, newLimits), store
}

func TestWorkerPool_DoesNotRepeatChunkWhoseCommitReplyWasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, store := newTestPool(1)
		copyCount := 0
		writer := &fakeWriter{copyChunk: func(chunk target.Chunk) error {
			assert.EqualValues(t, "snapshot", chunk.Filter.Snapshot)
			copyCount++
			assert.NoError(t, chunk.MarkDone(nil, nil))
			if copyCount == 2 {
				return errors.New("connection reset")
			}
			return nil
		}}
		rowCount, err := pool.loadTarget(t.Context(), &plan.Target{ID: "a", Writer: writer}, "snapshot")
		require.NoError(t, err)
		assert.EqualValues(t, 30, rowCount)
		assert.Equal(t, []int{0, 1, 2}, store.plans["a"].CompletedChunks)
		assert.Equal(t, 1, writer.planCount)
		assert.Equal(t, 1, writer.finishCount)
	})
}

func TestWorkerPool_DoesNotRetryFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := newTestPool(1)
		copyCount := 0
		writer := &fakeWriter{copyChunk: func(target.Chunk) error {
			copyCount++
			return &pgconn.PgError{Code: "53100"}
		}}
		_, err := pool.loadTarget(t.Context(), &plan.Target{ID: "a", Writer: writer}, "")
		assert.True(t, errs.IsDiskFull(err))
		assert.ErrorContains(t, err, "Add disk space")
		assert.Equal(t, 1, copyCount)
		assert.Zero(t, writer.finishCount)
	})
}

func TestWorkerPool_SharesWorkersBetweenTargets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, _ := newTestPool(2)
		start := time.Now()
		var mutex sync.Mutex
		var startSeconds []float64
		copyChunk := func(target.Chunk) error {
			mutex.Lock()
			startSeconds = append(startSeconds, time.Since(start).Seconds())
			mutex.Unlock()
			time.Sleep(time.Second)
			return nil
		}
		_, err := xslices.MapConcurrently([]string{"a", "b"}, func(id string) (int64, error) {
			return pool.loadTarget(t.Context(), &plan.Target{ID: id, Writer: &fakeWriter{copyChunk: copyChunk}}, "")
		})
		require.NoError(t, err)
		slices.Sort(startSeconds)
		assert.Equal(t, []float64{0, 0, 1, 1, 2, 2}, startSeconds)
	})
}
