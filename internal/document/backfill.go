package document

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/search"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

const chunkRowCount = 10 * pageRowCount

// PlanChunks splits the root table into key ranges.
// It schedules a full resync if the index is not empty, because it may hold documents of deleted rows.
func (t *Target) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	hasDocuments, err := t.hasDocuments(ctx)
	if err != nil {
		return nil, err
	}
	if hasDocuments {
		if err := t.scheduleResync(ctx); err != nil {
			return nil, err
		}
	}
	return t.planKeyRanges(ctx, limits)
}

func (t *Target) hasDocuments(ctx context.Context) (bool, error) {
	err := t.Index.ScrollDocuments(ctx, search.WithoutSource, func([]search.Hit) error { return errs.ErrStopIteration })
	if errors.Is(err, errs.ErrStopIteration) {
		return true, nil
	}
	return false, err
}

func (t *Target) planKeyRanges(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return limits.PlanChunks(ctx, t.Root.reader, t.Root.Table, chunkRowCount)
}

func (t *Target) readRootKeys(ctx context.Context, keyRange schema.KeyRange) ([]schema.Key, error) {
	return source.ReadKeys(ctx, t.Root.reader, t.Root.Table, source.Filter{KeyRange: keyRange})
}

// CopyChunk indexes the documents of one key range. It is idempotent.
// The rows that had a version conflict are queued in the transaction that marks the chunk as done.
func (t *Target) CopyChunk(ctx context.Context, chunk target.Chunk) error {
	keys, err := t.readRootKeys(ctx, chunk.Filter.KeyRange)
	if err != nil {
		return err
	}
	// One half is assembled while the cluster indexes the other.
	var result, secondResult target.ApplyResult
	half := len(keys) / 2
	group, groupCtx := errgroup.WithContext(ctx)
	options := pageOptions{cache: t.backfillCache}
	group.Go(func() error { return t.writeRows(groupCtx, keys[:half], options, &result) })
	group.Go(func() error { return t.writeRows(groupCtx, keys[half:], options, &secondResult) })
	if err := group.Wait(); err != nil {
		return err
	}
	result.Merge(secondResult)
	return t.store.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		if err := t.store.Enqueue(ctx, tx, t.newQueueEntry(result.LockedKeys)); err != nil {
			return err
		}
		return chunk.MarkDone(tx, result.Rejected)
	})
}

// FinishBackfill frees the lookup cache, and makes the documents visible to searches.
func (t *Target) FinishBackfill(ctx context.Context, _ int) error {
	t.mutex.Lock()
	t.HasBackfilledRows = true
	t.backfillCache = nil
	t.mutex.Unlock()
	return errors.Join(t.Index.ResetLegacyRefreshInterval(ctx), t.Index.Refresh(ctx))
}
