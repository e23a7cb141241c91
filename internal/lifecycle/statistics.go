package lifecycle

import (
	"context"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres"
)

// maxQuickScanBytes is the size of the largest table whose coverage a command measures in passing.
const maxQuickScanBytes = 16 << 20

// MeasureCoverage counts the matches of a running table pipeline whose mirrors are filled, and stores the result.
func MeasureCoverage(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline) error {
	startTime := time.Now()
	coverage, err := pipeline.Rule.MeasureCoverage(ctx)
	if errs.Is[*errs.RowError](err) {
		return nil // the pipeline's where fails for a row, which is listed as rejected
	}
	if err != nil {
		return err
	}
	return scope.Store.SaveCoverage(ctx, pipeline.State.ID, startTime, coverage)
}

// MeasureSmallTables is MeasureCoverage for those of pipelines for which it takes no noticeable time.
// It skips a table that is locked.
func MeasureSmallTables(ctx context.Context, scope *plan.Scope, pipelines []*plan.Pipeline) error {
	ctx = postgres.WithLockTimeout(ctx, 100*time.Millisecond)
	for _, pipeline := range pipelines {
		if pipeline.Err != nil || pipeline.Rule == nil {
			continue
		}
		size, err := pipeline.Rule.MeasureSize(ctx)
		if err == nil && size <= maxQuickScanBytes {
			err = MeasureCoverage(ctx, scope, pipeline)
		}
		if err != nil && !postgres.IsBlocked(err) {
			return err
		}
	}
	return nil
}

// MergeCorrectionCounts keeps the counts that status reads small.
func MergeCorrectionCounts(ctx context.Context, graph *plan.Graph) error {
	isLive := func(pipeline *plan.Pipeline) bool { return pipeline.State.IsLive() }
	if !slices.ContainsFunc(graph.Pipelines, isLive) {
		return nil
	}
	return graph.Scope.NewJobHistory().MergeCounts(ctx)
}
