package stream

import (
	"context"
	"slices"
	"time"

	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/retry"
)

const (
	statisticsInterval = 15 * time.Second
	// coverageRestRatio is how many times as long as a measurement of coverage the service waits for the next.
	coverageRestRatio = 1000
)

// statistics keeps the correction counts small and the coverage recent.
type statistics struct {
	// appliedCounts has, by pipeline id, the rows that the process had applied at its last measurement.
	appliedCounts map[string]int64
	// mergedCount is the same for the correction counts.
	mergedCount int64
}

// refreshStatistics runs no statement while no row is applied. It returns when ctx ends, or after a fatal error.
func refreshStatistics(ctx context.Context, graph *plan.Graph) error {
	s := &statistics{appliedCounts: map[string]int64{}}
	for {
		if err := retry.Sleep(ctx, statisticsInterval); err != nil {
			return err
		}
		if err := retryMaintenance(ctx, graph, "could not measure coverage", s.refresh); err != nil {
			return err
		}
	}
}

func (s *statistics) refresh(ctx context.Context, graph *plan.Graph) error {
	appliedCount := graph.Scope.Runtime.AppliedCount.Load()
	if appliedCount != s.mergedCount {
		if err := lifecycle.MergeCorrectionCounts(ctx, graph); err != nil {
			return err
		}
		s.mergedCount = appliedCount
	}
	candidates := slices.DeleteFunc(graph.ListServed(), func(pipeline *plan.Pipeline) bool {
		measuredCount, isMeasured := s.appliedCounts[pipeline.State.ID]
		isRunning := pipeline.Err == nil && pipeline.Rule != nil && !pipeline.HasIncompleteMirror()
		return !isRunning || (isMeasured && measuredCount == appliedCount)
	})
	if len(candidates) == 0 {
		return nil
	}
	reports, err := graph.Scope.Store.ListCoverage(ctx)
	if err != nil {
		return err
	}
	for _, pipeline := range candidates {
		report := reports[pipeline.State.ID]
		if time.Since(report.MeasuredAt) < report.Duration*coverageRestRatio {
			continue
		}
		if err := lifecycle.MeasureCoverage(ctx, graph.Scope, pipeline); err != nil {
			return err
		}
		s.appliedCounts[pipeline.State.ID] = appliedCount
	}
	return nil
}
