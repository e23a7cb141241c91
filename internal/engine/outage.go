package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

// failingProbeTimeout is for a source that was failing already. It is what its outage costs the other pipelines.
const failingProbeTimeout = 500 * time.Millisecond

// findOutages probes the sources of a runner that has stopped, and returns those that do not answer.
// The next graph is built without them, as no pipeline runs until it is complete.
func (r *Runner) findOutages(ctx context.Context) []*errs.UnreachableError {
	outages, _ := xslices.MapConcurrently(r.readers, func(reader *reader) (*errs.UnreachableError, error) {
		if reader.source.DB == r.Scope.Name {
			return nil, nil
		}
		timeout := connect.Timeout
		if reader.retries.isFailing() || r.isStoppedByOutage(reader.source.DB) {
			timeout = failingProbeTimeout
		}
		return probeSource(ctx, reader.source, timeout), nil
	})
	return slices.DeleteFunc(outages, func(outage *errs.UnreachableError) bool { return outage == nil })
}

func (r *Runner) isStoppedByOutage(db string) bool {
	return slices.ContainsFunc(r.Graph.Pipelines, func(pipeline *plan.Pipeline) bool {
		isRead := slices.Contains(plan.ListDatabases(pipeline.State.Definition), db)
		return isRead && errs.Is[*errs.UnreachableError](pipeline.Err)
	})
}

// probeSource returns nil unless the source times out. Any other failure is quick, so the builder may find it itself.
func probeSource(ctx context.Context, src *plan.Source, timeout time.Duration) *errs.UnreachableError {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := probeServer(ctx, src)
	if err == nil || ctx.Err() == nil {
		return nil
	}
	return &errs.UnreachableError{DB: src.DB, Err: fmt.Errorf("the server did not answer within %v", timeout)}
}
