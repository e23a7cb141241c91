package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

// stateTimeout bounds each group of queries on the state tables.
const stateTimeout = 8 * time.Second

// ReadDatabases reads the scopes concurrently, each as far as it can. The error of a scope whose state cannot be read
// is also in its Database.Error. A source's authentication failure is returned too, as it must end polling.
func ReadDatabases(ctx context.Context, scopes []*plan.Scope) ([]Database, error) {
	read := func(scope *plan.Scope) (Database, error) { return readDatabase(ctx, scope) }
	return xslices.MapConcurrently(scopes, read)
}

func readDatabase(ctx context.Context, scope *plan.Scope) (Database, error) {
	r := &scopeReader{scope: scope, store: scope.Store}
	database := Database{DB: scope.Name, Sources: []Source{}, Pipelines: []Pipeline{}}
	if err := r.read(ctx, &database); err != nil {
		database.setError(err)
		return database, err
	}
	return database, r.inspection.findAuthError()
}

func (d *Database) setError(err error) {
	d.Error = err.Error()
	d.Stall = health.Stall{Code: health.StateUnavailable, Detail: d.Error}
}

// scopeReader is the state of one read of one scope.
type scopeReader struct {
	scope *plan.Scope
	store *state.Store

	// graph has the stored pipelines, but no targets.
	graph       *plan.Graph
	checkpoints []state.Checkpoint
	proofs      proofs
	inspection  inspection
	// targetStates and backlogs are indexed by target id.
	targetStates map[string]state.Target
	backlogs     map[string]state.Backlog
}

func (r *scopeReader) read(ctx context.Context, database *Database) error {
	if err := r.withTimeout(ctx, r.readPipelines); err != nil {
		return err
	}
	for _, definition := range r.graph.ListUnapplied() {
		database.Pipelines = append(database.Pipelines, Pipeline{
			Table:       definition.Ref().String(),
			Phase:       PhaseNotStarted,
			Targets:     []Target{},
			NextCommand: backfillCommand,
		})
	}
	if r.graph.InstanceID == "" {
		return nil
	}
	if err := r.withTimeout(ctx, r.readProofs); err != nil {
		return err
	}
	startTime := time.Now()
	r.inspection = r.inspectServers(ctx)
	if time.Since(startTime) > cacheTTL/2 {
		// Lag has changed meanwhile.
		if err := r.withTimeout(ctx, r.readProofs); err != nil {
			return err
		}
	}
	database.Leader = r.proofs.leader.Name
	database.Stall = r.proofs.diagnoseLeader()
	database.Sources = xslices.Map(r.checkpoints, r.describeSource)
	return r.withTimeout(ctx, func(ctx context.Context) error { return r.addPipelines(ctx, database) })
}

func (r *scopeReader) withTimeout(ctx context.Context, read func(context.Context) error) error {
	readCtx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	err := read(readCtx)
	if err != nil && readCtx.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: reading the state timed out after %s: %w", r.scope.Name, stateTimeout, err)
	}
	return err
}

func (r *scopeReader) readPipelines(ctx context.Context) (err error) {
	r.graph, err = r.scope.BuildUnresolvedGraph(ctx)
	if err != nil || r.graph.InstanceID == "" {
		return err
	}
	r.checkpoints, err = r.store.ListCheckpoints(ctx)
	return err
}

func (r *scopeReader) readProofs(ctx context.Context) (err error) {
	r.proofs.leader, err = r.store.ReadLeader(ctx)
	if err != nil {
		return err
	}
	r.proofs.report, err = r.store.LoadHealthReport(ctx)
	return err
}

func (r *scopeReader) describeSource(checkpoint state.Checkpoint) Source {
	source := Source{DB: checkpoint.DB, Error: checkpoint.LastError}
	measurement, isInUse := r.inspection.measurements[checkpoint.DB]
	if !isInUse {
		return source
	}
	source.RetainedBytes = measurement.retention.RetainedBytes
	source.UnreadBytes = measurement.retention.UnreadBytes
	source.isUnmeasured = !measurement.isComplete
	if measurement.err != nil {
		source.Error = measurement.err.Error()
	}
	proof, ok := r.proofs.report.Sources[checkpoint.DB]
	if !ok {
		proof = r.estimateProof(checkpoint.DB)
	}
	source.LagSeconds, source.Stall = r.proofs.evaluate(proof)
	source.PollWaitSeconds = r.proofs.measurePollWait(proof)
	return source
}

// estimateProof is for what no leader has reported on yet, as after an upgrade. It returns the time of the earliest
// checkpoint among databases.
func (r *scopeReader) estimateProof(databases ...string) health.Proof {
	proof := health.Proof{CurrentAt: r.proofs.leader.Now}
	for _, checkpoint := range r.checkpoints {
		commitTime := time.UnixMicro(checkpoint.CommitTime)
		isRelevant := checkpoint.CommitTime > 0 && slices.Contains(databases, checkpoint.DB)
		if isRelevant && commitTime.Before(proof.CurrentAt) {
			proof.CurrentAt = commitTime
		}
	}
	return proof
}

func (r *scopeReader) addPipelines(ctx context.Context, database *Database) error {
	targetStates, statesErr := r.store.ListTargets(ctx)
	backlogs, backlogsErr := r.store.ListBacklogs(ctx)
	holds, holdsErr := r.store.CountHolds(ctx)
	coverage, coverageErr := r.store.ListCoverage(ctx)
	corrections, correctionsErr := r.store.ListCorrectionCounts(ctx)
	if err := errors.Join(statesErr, backlogsErr, holdsErr, coverageErr, correctionsErr); err != nil {
		return err
	}
	database.HoldCount = holds.Open
	database.HeldRowCount = holds.LiveRows
	r.targetStates = map[string]state.Target{}
	for _, targetState := range targetStates {
		r.targetStates[targetState.ID] = targetState
	}
	r.backlogs = map[string]state.Backlog{}
	for _, backlog := range backlogs {
		r.backlogs[backlog.TargetID] = backlog
	}
	for _, pipeline := range r.graph.ListServed() {
		status, err := r.readPipeline(ctx, pipeline)
		if err != nil {
			return err
		}
		status.Coverage = coverage[pipeline.State.ID].Masters
		status.CoverageTime = coverage[pipeline.State.ID].MeasuredAt
		for _, count := range corrections {
			if count.PipelineID == pipeline.State.ID {
				status.Corrections = append(status.Corrections, count)
			}
		}
		status.NextCommand = status.suggestNextCommand(pipelineContext{
			hasHolds:             holds.Open > 0,
			hasLeader:            database.Stall.IsZero(),
			hasSourceError:       database.hasSourceError(status),
			isEdited:             r.graph.IsEdited(pipeline.State),
			hasUnfinishedRebuild: pipeline.State.RebuildIndex != "",
			hasSeveralTables:     len(r.scope.Job.Tables) > 1,
		})
		database.Pipelines = append(database.Pipelines, status)
	}
	return nil
}

func (r *scopeReader) readPipeline(ctx context.Context, pipeline *plan.Pipeline) (Pipeline, error) {
	layout := r.inspection.layout[pipeline.State.ID]
	status := Pipeline{
		Table:    pipeline.String(),
		Phase:    pipeline.State.Phase,
		Targets:  []Target{},
		IsPaused: pipeline.IsPaused,
		IsAbsent: pipeline.IsAbsent,
		Error:    layout.Error,
	}
	if pipeline.State.Definition.Document != nil {
		status.Phase = PhaseDocuments
	}
	for _, t := range layout.Targets {
		target, err := r.readTarget(ctx, t)
		if err != nil {
			return Pipeline{}, err
		}
		proof, ok := r.proofs.report.Targets[t.ID]
		if !ok {
			proof = r.estimateTargetProof(pipeline, t)
		}
		target.LagSeconds, target.Stall = r.proofs.evaluate(proof)
		target.PollWaitSeconds = r.proofs.measurePollWait(proof)
		status.Targets = append(status.Targets, target)
	}
	return status, nil
}

func (r *scopeReader) estimateTargetProof(pipeline *plan.Pipeline, t health.TargetLayout) health.Proof {
	_, isPipelineReported := r.proofs.report.Layout[pipeline.State.ID]
	if isPipelineReported && r.proofs.diagnoseLeader().IsZero() {
		// The target is new, and is in the leader's next report.
		return health.Proof{CurrentAt: r.proofs.leader.Now}
	}
	proof := r.estimateProof(plan.ListDatabases(pipeline.State.Definition)...)
	backlog, hasBacklog := r.backlogs[t.ID]
	if oldest := time.UnixMicro(backlog.Oldest.CommitTime); hasBacklog && oldest.Before(proof.CurrentAt) {
		proof.CurrentAt = oldest
	}
	return proof
}

func (r *scopeReader) readTarget(ctx context.Context, t health.TargetLayout) (Target, error) {
	rejected, err := r.store.CountRejectedRows(ctx, t.ID)
	if err != nil {
		return Target{}, err
	}
	stored := r.targetStates[t.ID]
	status := Target{
		Target:            t.Name,
		Kind:              plan.Kind(t.Kind),
		Progress:          1,
		QueuedCount:       r.backlogs[t.ID].KeyCount,
		RejectedCount:     rejected.Total - rejected.Acknowledged,
		AcknowledgedCount: rejected.Acknowledged,
		DifferenceCount:   stored.DifferenceCount,
		Error:             stored.LastError,
		ID:                t.ID,
		Sources:           t.Sources,
		Dependencies:      t.Dependencies,
		isRollbackOnly:    t.IsRollbackOnly,
	}
	if stored.VerifiedAt > 0 {
		status.VerifiedAt = time.UnixMicro(stored.VerifiedAt).UTC()
	}
	if stored.IsBackfilled {
		return status, nil
	}
	chunks, err := r.store.LoadChunkPlan(ctx, t.ID)
	status.Progress = computeProgress(chunks)
	return status, err
}

// computeProgress counts building the indexes as one more chunk, so the result is below 1. chunks may be nil.
func computeProgress(chunks *state.ChunkPlan) float64 {
	if chunks == nil {
		return 0
	}
	chunkCount := len(chunks.Bounds) + 1
	return float64(len(chunks.CompletedChunks)) / float64(chunkCount+1)
}
