package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	// settleTimeout is how long a round waits for the readers to reach the offsets that it has sampled.
	settleTimeout      = 600 * time.Millisecond
	settlePollInterval = 50 * time.Millisecond
)

// prover shows up to which time each target of one runner has every change of all its sources.
//
// It samples a source's offset, waits until the reader has queued up to that offset, and then takes a watermark.
// A target has the changes before the sample once no queue of it or its dependencies has an earlier watermark.
type prover struct {
	runner  *Runner
	layout  health.Layout
	sources map[string]*sourceProver
	// sourceNames lists the databases that feed each target directly, by target id.
	sourceNames map[string][]string

	// backlogs holds the queues of the current round, by target id.
	backlogs map[string]state.Backlog
	// comparedAt has an element for each target that depends on a polled source, by id. See findComparisonTime.
	comparedAt map[string]time.Time
}

func newProver(runner *Runner) *prover {
	p := &prover{
		runner:      runner,
		layout:      runner.Graph.DescribeLayout(),
		sources:     map[string]*sourceProver{},
		sourceNames: map[string][]string{},
		comparedAt:  map[string]time.Time{},
	}
	for _, reader := range runner.readers {
		p.sources[reader.source.DB] = &sourceProver{reader: reader, isPolled: reader.isPolled()}
	}
	for _, t := range p.layout.ListTargets() {
		p.sourceNames[t.ID] = t.Sources
	}
	// This finds the targets that depend on a polled source, and proves nothing yet.
	p.proveTargets()
	return p
}

// runRound returns, by target id, the time up to which each target is current. That is zero if nothing was shown.
func (p *prover) runRound(ctx context.Context) (map[string]time.Time, error) {
	for _, src := range p.sources {
		src.startProbe()
	}
	p.waitUntilSettled(ctx)
	// The watermarks precede the read of the queues, which then sees every entry that is older.
	for _, src := range p.sources {
		src.advance(p.runner.Store)
	}
	err := p.readBacklogs(ctx)
	// The next runner restarts the sequence, so its entries cannot be compared with these watermarks.
	if err != nil || p.runner.ctx.Err() != nil {
		return nil, err
	}
	return p.proveTargets(), nil
}

func (p *prover) waitUntilSettled(ctx context.Context) {
	deadline := time.Now().Add(settleTimeout)
	_ = retry.Poll(ctx, settlePollInterval, func() (bool, error) { // it fails only if ctx has ended
		for _, src := range p.sources {
			if !src.isSettled() {
				return time.Now().After(deadline), nil
			}
		}
		return true, nil
	})
}

func (p *prover) readBacklogs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	backlogs, err := p.runner.Store.ListBacklogs(ctx)
	if err != nil {
		return fmt.Errorf("reading the queues: %w", err)
	}
	p.backlogs = map[string]state.Backlog{}
	for _, backlog := range backlogs {
		p.backlogs[backlog.TargetID] = backlog
	}
	return nil
}

// progress is what a target inherits from its dependencies.
type progress struct {
	// oldestSequence is that of the oldest queue entry. It is MaxInt64 if there is none, and 0 if rows may be missing.
	oldestSequence int64
	sourceNames    []string
}

func (p *prover) proveTargets() map[string]time.Time {
	currentAt := map[string]time.Time{}
	progressByTarget := map[*plan.Target]progress{}
	oldestSequence := int64(math.MaxInt64)
	for _, t := range p.runner.Graph.Targets {
		combined := progress{oldestSequence: p.findOldestSequence(t), sourceNames: p.sourceNames[t.ID]}
		for _, dependency := range t.Dependencies {
			inherited := progressByTarget[dependency]
			combined.oldestSequence = min(combined.oldestSequence, inherited.oldestSequence)
			combined.sourceNames = slices.Concat(combined.sourceNames, inherited.sourceNames)
		}
		progressByTarget[t] = combined
		currentAt[t.ID] = p.findCurrentTime(combined)
		if comparedAt, isPolled := p.findComparisonTime(combined); isPolled {
			p.comparedAt[t.ID] = comparedAt
		}
		oldestSequence = min(oldestSequence, combined.oldestSequence)
	}
	for _, src := range p.sources {
		src.watermarks.trim(oldestSequence)
		src.comparisons.trim(oldestSequence)
	}
	return currentAt
}

func (p *prover) findOldestSequence(t *plan.Target) int64 {
	worker := p.runner.workers[t]
	// An empty queue shows nothing about a target that lacks rows or columns, or whose worker discards keys.
	if !p.isBackfilled(t) || (worker != nil && (!isClosed(worker.schemaSynced) || worker.hasSkippedKeys.Load())) {
		return 0
	}
	if backlog, ok := p.backlogs[t.ID]; ok {
		return backlog.Oldest.Sequence
	}
	return math.MaxInt64
}

func (p *prover) isBackfilled(t *plan.Target) bool {
	if worker := p.runner.workers[t]; worker != nil {
		return isClosed(worker.backfilled)
	}
	return t.State.IsBackfilled
}

// findCurrentTime returns the earliest of the times that the target has reached in each of its sources.
func (p *prover) findCurrentTime(target progress) time.Time {
	currentAt := time.Now()
	for _, db := range target.sourceNames {
		currentAt = getEarlier(currentAt, p.sources[db].watermarks.findTime(target.oldestSequence))
	}
	return currentAt
}

// hasQueuedChanges reports whether a reader has queued a change since the last call.
func (p *prover) hasQueuedChanges() bool {
	hasChanges := false
	for _, src := range p.sources {
		if src.reader.hasQueuedChanges.Swap(false) {
			hasChanges = true
		}
	}
	return hasChanges
}
