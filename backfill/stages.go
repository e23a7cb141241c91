package backfill

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/source"
	"onesource/internal/target"
)

const (
	// streamStartDelay lets a short first backfill finish without reading the change streams.
	// A longer one must read them, so that the sources can release WAL.
	streamStartDelay = 10 * time.Second
	// maxSnapshotAge limits how long an exported snapshot holds back vacuum. Later chunks read current rows, which is
	// safe because the stream replays every change since the snapshot.
	maxSnapshotAge = 10 * time.Minute
)

// stageRunner backfills the targets of one graph.
type stageRunner struct {
	runner *engine.Runner
	pool   *workerPool
	// rowCounts receives each backfilled target's row count, by id.
	rowCounts map[string]int64
}

// runStages backfills mirrors, then the shadow tables that read them, then external targets. Where possible, the
// business database's slot is thus created after the mirrors are complete, so that its snapshot includes them.
func runStages(ctx context.Context, runner *engine.Runner, targets []*plan.Target, rowCounts map[string]int64) error {
	// An index that a rebuild replaces is kept current, but the backfill does not wait for it.
	targets = slices.DeleteFunc(slices.Clone(targets), isReplacedIndex)
	startIfAnyBackfilled(runner)
	runner.StartAfter(streamStartDelay)

	pool := newWorkerPool(runner.Store, runner.Scope.Runtime.Workers, runner.Scope.NewLimits)
	s := &stageRunner{runner: runner, pool: pool, rowCounts: rowCounts}
	if err := s.runMirrorStage(ctx, targets); err != nil {
		return err
	}
	if err := s.runStage(ctx, listPending(targets, target.ShadowStage)); err != nil {
		return err
	}
	if err := s.runStage(ctx, listPending(targets, target.ExternalStage)); err != nil {
		return err
	}
	// A poll confirms the rows that were read, which the first stream would otherwise have to.
	if err := runner.PollSources(ctx, targets); err != nil {
		return err
	}
	return runPendingResyncs(ctx, runner, targets)
}

// defersResync spares the index that searches use from being rewritten, while a rebuild replaces it.
func defersResync(t *plan.Target) bool {
	return isReplacedIndex(t) && followsNewDefinition(t.Pipeline)
}

// startIfAnyBackfilled keeps the targets that are complete already from falling behind.
func startIfAnyBackfilled(runner *engine.Runner) {
	if slices.ContainsFunc(runner.Graph.Targets, func(t *plan.Target) bool { return t.State.IsBackfilled }) {
		runner.Start()
	}
}

// listPending returns the targets of stage that are not backfilled yet.
func listPending(targets []*plan.Target, stage target.BackfillStage) []*plan.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *plan.Target) bool {
		return t.State.IsBackfilled || t.Capabilities.BackfillStage != stage
	})
}

// runMirrorStage meanwhile plans the chunks of the shadow tables. Chunks cover every possible key, so they can be
// planned before their snapshot.
func (s *stageRunner) runMirrorStage(ctx context.Context, targets []*plan.Target) error {
	var planner sync.WaitGroup
	defer planner.Wait()
	planner.Go(func() {
		for _, t := range listPending(targets, target.ShadowStage) {
			_, _ = s.pool.loadOrPlanChunks(ctx, t) // the shadow stage retries, and reports a failure
		}
	})
	return s.runStage(ctx, listPending(targets, target.MirrorStage))
}

// runStage backfills targets concurrently. The failure of one stops no other.
func (s *stageRunner) runStage(ctx context.Context, targets []*plan.Target) error {
	if len(targets) == 0 {
		return nil
	}
	snapshotCtx, releaseSnapshots := context.WithCancel(ctx)
	defer releaseSnapshots()
	snapshots, err := s.exportSnapshots(snapshotCtx, targets)
	if err != nil {
		return err
	}
	expiry := time.AfterFunc(maxSnapshotAge, releaseSnapshots)
	defer expiry.Stop()

	rowCounts := make([]int64, len(targets))
	failures := make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(s.runner.Scope.Runtime.Workers)
	for i, t := range targets {
		group.Go(func() error {
			rowCounts[i], failures[i] = s.backfillTarget(ctx, t, snapshots[t.Server])
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures
	for i, t := range targets {
		s.rowCounts[t.ID] = rowCounts[i]
	}
	// The stage may have created mirrors, on which no privileges have been granted yet.
	grantErr := lifecycle.GrantAccess(ctx, s.runner.Graph)
	return errors.Join(errors.Join(failures...), grantErr)
}

// exportSnapshots returns a snapshot of each database that feeds targets. They are valid until ctx ends.
func (s *stageRunner) exportSnapshots(ctx context.Context, targets []*plan.Target) (map[string]source.Snapshot, error) {
	snapshots := map[string]source.Snapshot{}
	for _, src := range s.runner.Graph.Sources {
		if !src.FeedsAny(targets) {
			continue
		}
		snapshot, err := s.runner.AttachAtSnapshot(ctx, src.DB, targets)
		if err != nil {
			return nil, err
		}
		snapshots[src.DB] = snapshot
	}
	return snapshots, nil
}

func (s *stageRunner) backfillTarget(ctx context.Context, t *plan.Target, snapshot source.Snapshot) (int64, error) {
	if err := t.Writer.SyncSchema(ctx); err != nil {
		return 0, err
	}
	rowCount, err := s.pool.loadTarget(ctx, t, snapshot)
	if errs.IsDiskFull(err) && t.Capabilities.BackfillStage == target.ShadowStage {
		return rowCount, dropPartialShadowTable(ctx, s.runner.Scope, t, err)
	}
	if err != nil {
		return rowCount, err
	}
	if err := s.runner.Store.MarkBackfilled(ctx, t.ID); err != nil {
		return rowCount, err
	}
	s.runner.MarkBackfilled(t)
	return rowCount, nil
}

// runPendingResyncs waits for the full resyncs of targets. Attaching a source schedules one for each target whose
// definition was edited.
func runPendingResyncs(ctx context.Context, runner *engine.Runner, targets []*plan.Target) error {
	for _, src := range runner.Graph.Sources {
		if !src.FeedsAny(targets) {
			continue
		}
		if err := runner.Attach(ctx, src.DB); err != nil {
			return err
		}
	}
	pendingIDs, err := runner.Store.ListPendingResyncs(ctx)
	if err != nil {
		return err
	}
	// A resync leaves the queue once it has found the keys that differ, which is before they are applied.
	hasResync := func(t *plan.Target) bool { return slices.Contains(pendingIDs, t.ID) || runner.HasBegunResync(t) }
	if !slices.ContainsFunc(targets, hasResync) {
		return nil
	}
	runner.Start()
	return runner.Converge(ctx, targets)
}
