package target

import (
	"context"

	"golang.org/x/sync/errgroup"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// fineChunkRows is the size of the chunks that PlanCoarseChunks merges.
const fineChunkRows = 25_000

// RunChunks calls process for each chunk of plan that is not completed, on up to Workers goroutines.
// The first error cancels the other calls.
func (l Limits) RunChunks(
	ctx context.Context, plan *state.ChunkPlan,
	process func(ctx context.Context, number int, keys schema.KeyRange) error,
) error {
	ranges := schema.MakeKeyRanges(plan.Bounds)
	isCompleted := make([]bool, len(ranges))
	for _, number := range plan.CompletedChunks {
		isCompleted[number] = true
	}
	// Differences of this estimate sum to exactly RowCount, whatever the number of chunks.
	estimateRowsBefore := func(number int) int64 { return plan.RowCount * int64(number) / int64(len(ranges)) }
	if l.Progress != nil {
		l.Progress.Start(plan.RowCount, estimateRowsBefore(len(plan.CompletedChunks)))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.Workers)
	for number, keys := range ranges {
		if isCompleted[number] {
			continue
		}
		group.Go(func() error {
			rowCount := estimateRowsBefore(number+1) - estimateRowsBefore(number)
			if err := l.Throttle(ctx, int(rowCount)); err != nil {
				return err
			}
			if err := process(ctx, number, keys); err != nil {
				return err
			}
			if l.Progress != nil {
				l.Progress.Add(rowCount)
			}
			return nil
		})
	}
	return group.Wait()
}

// PlanChunks splits table into chunks of chunkRows rows. It walks the key's index, so the chunks are equal
// regardless of planner statistics and the distribution of keys.
func (l Limits) PlanChunks(
	ctx context.Context, reader source.Reader, table *schema.Table, chunkRows int,
) (*state.ChunkPlan, error) {
	chunkRows = l.ClampRows(chunkRows)
	plan := &state.ChunkPlan{}
	var remaining schema.KeyRange
	for {
		bound, err := reader.FindNthKey(ctx, table, remaining, chunkRows)
		if err != nil {
			return nil, err
		}
		if bound == nil {
			break
		}
		plan.Bounds = append(plan.Bounds, *bound)
		plan.RowCount += int64(chunkRows)
		remaining.After = bound
	}
	lastChunkRows, err := reader.CountRows(ctx, table, remaining)
	plan.RowCount += lastChunkRows
	return plan, err
}

// PlanCoarseChunks plans as few chunks as keep every worker busy, each of at most maxChunkRows rows.
func (l Limits) PlanCoarseChunks(
	ctx context.Context, reader source.Reader, table *schema.Table, maxChunkRows int,
) (*state.ChunkPlan, error) {
	plan, err := l.PlanChunks(ctx, reader, table, fineChunkRows)
	if err != nil {
		return nil, err
	}
	fineBounds := plan.Bounds
	maxStep := max(l.ClampRows(maxChunkRows)/l.ClampRows(fineChunkRows), 1)
	boundsPerWorker := (max(len(fineBounds), 1) + l.Workers - 1) / l.Workers
	step := min(maxStep, boundsPerWorker)
	plan.Bounds = nil
	for i := step - 1; i < len(fineBounds); i += step {
		plan.Bounds = append(plan.Bounds, fineBounds[i])
	}
	return plan, nil
}
