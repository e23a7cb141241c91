package backfill

import (
	"context"
	"time"

	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// copyRetryTimeout is how long after the start of a target's copy a transient error is still retried.
const copyRetryTimeout = 20 * time.Second

// chunkStore records chunk plans and their progress. *state.Store implements it.
type chunkStore interface {
	LoadChunkPlan(ctx context.Context, targetID string) (*state.ChunkPlan, error)
	SaveChunkPlan(ctx context.Context, targetID string, chunks *state.ChunkPlan) error
	MarkChunkDone(ctx context.Context, tx state.Querier, targetID string, index int, rows []schema.RejectedRow) error
}

// workerPool limits the number of chunks that are copied at once, over all targets of a scope.
type workerPool struct {
	store       chunkStore
	workerCount int
	semaphore   chan struct{}
	newLimits   func(task string) target.Limits
}

func newWorkerPool(store chunkStore, workerCount int, newLimits func(task string) target.Limits) *workerPool {
	return &workerPool{
		store:       store,
		workerCount: workerCount,
		semaphore:   make(chan struct{}, workerCount),
		newLimits:   newLimits,
	}
}

// loadOrPlanChunks returns the stored chunk plan of t, after creating it if there is none.
func (p *workerPool) loadOrPlanChunks(ctx context.Context, t *plan.Target) (*state.ChunkPlan, error) {
	chunks, err := p.store.LoadChunkPlan(ctx, t.ID)
	if chunks != nil || err != nil {
		return chunks, err
	}
	chunks, err = t.Writer.(target.Backfiller).PlanChunks(ctx, p.newLimits(""))
	if err != nil {
		return nil, err
	}
	return chunks, p.store.SaveChunkPlan(ctx, t.ID, chunks)
}

// loadTarget copies the chunks of t that are not done, and builds its indexes. It returns the planned row count.
func (p *workerPool) loadTarget(ctx context.Context, t *plan.Target, snapshot source.Snapshot) (int64, error) {
	limits := p.newLimits(t.String())
	var rowCount int64
	err := retry.UntilTimeout(ctx, copyRetryTimeout, func() error {
		// Each attempt reloads the plan, because a chunk may have committed although its commit returned an error.
		chunks, err := p.loadOrPlanChunks(ctx, t)
		if err != nil {
			return err
		}
		rowCount = chunks.RowCount
		err = limits.RunChunks(ctx, chunks, func(ctx context.Context, index int, keys schema.KeyRange) error {
			return p.copyChunk(ctx, t, index, source.Filter{KeyRange: keys, Snapshot: snapshot})
		})
		return makeDiskFullPermanent(err)
	})
	if err != nil {
		return rowCount, err
	}
	return rowCount, t.Writer.(target.Backfiller).FinishBackfill(ctx, p.workerCount)
}

func (p *workerPool) copyChunk(ctx context.Context, t *plan.Target, index int, filter source.Filter) error {
	p.semaphore <- struct{}{}
	defer func() { <-p.semaphore }()
	markDone := func(tx state.Querier, rejected []schema.RejectedRow) error {
		return p.store.MarkChunkDone(ctx, tx, t.ID, index, rejected)
	}
	return t.Writer.(target.Backfiller).CopyChunk(ctx, target.Chunk{Filter: filter, MarkDone: markDone})
}
