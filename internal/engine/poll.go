package engine

import (
	"cmp"
	"context"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// isPolled reports whether the reader has a poller.
func (r *reader) isPolled() bool { return r.poller != nil }

// waitUntilObserved returns once every transaction whose rows the gate can have read is queued.
func (r *reader) waitUntilObserved(ctx context.Context) error {
	if r.isPolled() {
		return r.waitForOffset(ctx, r.poller.ReadObservedOffset)
	}
	return r.waitUntilCurrent(ctx)
}

// waitUntilCurrentFor is waitUntilCurrent for the changes that feed targets, so a poll need not read other tables.
func (r *reader) waitUntilCurrentFor(ctx context.Context, targets []*plan.Target) error {
	if !r.isPolled() {
		return r.waitUntilCurrent(ctx)
	}
	return r.waitForOffset(ctx, func(ctx context.Context) (uint64, error) {
		return r.poller.RequestPoll(ctx, r.listFeedingTables(targets))
	})
}

// PollSources returns once each polled table that feeds targets has been compared in full.
func (r *Runner) PollSources(ctx context.Context, targets []*plan.Target) error {
	for _, reader := range r.readers {
		if !reader.isPolled() || !reader.source.FeedsAny(targets) {
			continue
		}
		r.Start()
		if err := reader.waitUntilCurrentFor(ctx, targets); err != nil {
			return err
		}
	}
	return nil
}

// applyTracked is applyInParallel, and tells a poller of a batch that reads the polled business table itself.
func (w *worker) applyTracked(ctx context.Context, batch target.Batch) (result target.ApplyResult, err error) {
	pipeline := w.target.Pipeline
	if pipeline == nil || pipeline.State.Definition.Table == nil {
		return w.applyInParallel(ctx, batch)
	}
	poller := w.runner.findReader(w.runner.Scope.Name).poller
	if poller == nil {
		return w.applyInParallel(ctx, batch)
	}
	err = poller.TrackWrite(ctx, pipeline.Table(), batch.Keys, func() (isCorrected bool, err error) {
		result, err = w.applyInParallel(ctx, batch)
		return result.CorrectedCount > 0, err
	})
	return result, err
}

// advancePolled is advance for a polled source. While its polls are on schedule, it counts as current for stalls and
// readiness. Lag counts from the start of the last full comparison.
func (p *sourceProver) advancePolled(store *state.Store, status source.PollStatus) {
	now := time.Now()
	sequence := store.NewWatermark(now).Sequence
	if status.ComparedAt.After(p.comparedAt) {
		p.comparedAt = status.ComparedAt
		p.comparisons.add(status.ComparedAt, sequence)
	}
	if now.Before(status.Deadline) && !p.reader.retries.isFailing() {
		p.currentAt = now
		p.watermarks.add(now, sequence)
	}
}

// findComparisonTime returns the earliest of the full comparisons that the target has reached in its polled sources.
// It returns false if it has no such source.
func (p *prover) findComparisonTime(target progress) (comparedAt time.Time, isPolled bool) {
	comparedAt = time.Now()
	for _, db := range target.sourceNames {
		src := p.sources[db]
		if src.isPolled {
			isPolled = true
			comparedAt = getEarlier(comparedAt, src.comparisons.findTime(target.oldestSequence))
		}
	}
	return comparedAt, isPolled
}

// advancePollTime returns the Proof.PolledAt that follows previous, given the latest of localTimes.
func (m *monitor) advancePollTime(previous health.Proof, localTimes ...time.Time) time.Time {
	polledAt := cmp.Or(previous.PolledAt, m.advanceProof(previous).CurrentAt)
	return m.advanceProof(health.Proof{CurrentAt: polledAt}, localTimes...).CurrentAt
}

// probeServer fails unless the server of src answers. It starts no poll.
func probeServer(ctx context.Context, src *plan.Source) error {
	if poller, isPolled := src.Changes.(source.Poller); isPolled {
		return poller.Ping(ctx)
	}
	_, err := src.Changes.ReadCurrentOffset(ctx)
	return err
}
