package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/source"
)

// largeUnreadBytes is the distance from which a stream that delivers nothing is taken to be decoding.
const largeUnreadBytes = 16 << 20

// diagnosis finds, in one round of the monitor, why each lagging source and target lags.
type diagnosis struct {
	ctx       context.Context
	db        string
	inspector *inspector
	// prover is nil before the first runner.
	prover *prover
	// openErr is why the leader could not open its last runner.
	openErr error
	// stateErr is the monitor's last failure to read or write the state, which every source and target needs.
	stateErr error

	report health.Report
	now    time.Time

	// The causes found so far, by database name and by target.
	sourceStalls map[string]health.Stall
	targetStalls map[*plan.Target]health.Stall
}

// assignStalls sets the stalls in the maps of report. It looks for a cause before it reports one, so that the servers'
// answers have arrived by then.
func (d *diagnosis) assignStalls(report health.Report, now time.Time) {
	d.report = report
	d.now = now
	d.sourceStalls = map[string]health.Stall{}
	d.targetStalls = map[*plan.Target]health.Stall{}
	for db := range d.report.Sources {
		d.sourceStalls[db] = d.assignStall(d.report.Sources, db, func() health.Stall { return d.diagnoseSource(db) })
	}
	isInGraph := map[string]bool{}
	if d.hasRunner() {
		// A dependency precedes the targets that inherit its stall.
		for _, t := range d.prover.runner.Graph.Targets {
			isInGraph[t.ID] = true
			diagnose := func() health.Stall { return d.diagnoseTarget(t) }
			d.targetStalls[t] = d.assignStall(d.report.Targets, t.ID, diagnose)
		}
	}
	for id := range d.report.Targets {
		if !isInGraph[id] {
			d.assignStall(d.report.Targets, id, func() health.Stall { return d.diagnoseUnserved(id) })
		}
	}
}

func (d *diagnosis) assignStall(proofs map[string]health.Proof, key string, diagnose func() health.Stall) health.Stall {
	proof, ok := proofs[key]
	lag := d.now.Sub(proof.CurrentAt)
	if !ok || lag < laggingThreshold {
		return health.Stall{}
	}
	var stall health.Stall
	if d.stateErr == nil {
		stall = diagnose()
	} else {
		stall = cmp.Or(d.inspector.findBlocker(d.ctx, d.db), convertError(health.StateUnavailable, d.db, d.stateErr))
	}
	if lag >= health.StallThreshold {
		proof.Stall = stall
		proofs[key] = proof
	}
	return stall
}

func (d *diagnosis) hasRunner() bool {
	return d.prover != nil && d.prover.runner.ctx.Err() == nil
}

// diagnoseUnserved is for a target that no running graph has.
func (d *diagnosis) diagnoseUnserved(targetID string) health.Stall {
	if message := d.report.Layout.FindError(targetID); message != "" {
		return health.Stall{Code: health.PipelineStopped, Detail: message}
	}
	return d.diagnoseStartup()
}

func (d *diagnosis) diagnoseStartup() health.Stall {
	if d.openErr != nil {
		return convertError(health.LeaderFailing, d.db, d.openErr)
	}
	const format = "the leader of %s is reading catalogs, changing the state or running a command"
	return cmp.Or(
		d.inspector.findBlocker(d.ctx, slices.Sorted(maps.Keys(d.report.Sources))...),
		health.NewStall(health.LeaderStarting, format, d.db),
	)
}

func (d *diagnosis) diagnoseSource(db string) health.Stall {
	if !d.hasRunner() {
		return d.diagnoseStartup()
	}
	src := d.prover.sources[db]
	reader := src.reader
	if stall := d.inspector.diagnoseStream(d.ctx, reader.source); !stall.IsZero() {
		return stall
	}
	unreadBytes, probeErr := src.getProbeResult()
	if err := cmp.Or(reader.retries.getLastError(), probeErr); err != nil {
		return convertError(health.SourceFailing, "source "+db, err)
	}
	operation, elapsed := reader.activity.getOperation()
	isStuck := elapsed > monitorInterval
	switch {
	case operation == starting:
		return cmp.Or(
			d.inspector.findBlocker(d.ctx, db, d.db),
			health.NewStall(health.LeaderStarting, "the reader of %s is opening its change stream", db),
		)
	case reader.isPolled() && operation != queueing:
		return cmp.Or(
			d.inspector.findBlocker(d.ctx, db),
			health.NewStall(health.ReaderBehind, "a poll of %s has not ended", db),
		)
	case isStuck && operation == waitingForVisibility:
		return reader.describeOperation()
	case isStuck && operation == queueing:
		return cmp.Or(d.inspector.findBlocker(d.ctx, d.db), reader.describeOperation())
	case elapsed > laggingThreshold && unreadBytes < largeUnreadBytes:
		return health.NewStall(health.SourceFailing, "the change stream of %s sends no data or keepalive", db)
	}
	return health.NewStall(health.ReaderBehind, "the reader of %s has not reached the end of the WAL or binlog", db)
}

// convertError keeps the cause of a wait that timed out, and gives any other error code.
func convertError(code health.Code, subject string, err error) health.Stall {
	if stallErr, ok := errors.AsType[*health.StallError](err); ok {
		return stallErr.Stall
	}
	return health.NewStall(code, "%s: %v", subject, err)
}

// diagnoseTarget prefers the cause that is furthest upstream.
func (d *diagnosis) diagnoseTarget(t *plan.Target) health.Stall {
	if t.Pipeline != nil && t.Pipeline.IsPaused {
		return health.NewStall(health.Paused, "%s is paused; its changes are queued until onesource resume", t.Pipeline)
	}
	if !d.prover.isBackfilled(t) {
		return health.NewStall(health.BackfillIncomplete, "the backfill is running, or needs onesource backfill")
	}
	for _, db := range d.prover.sourceNames[t.ID] {
		if stall := d.sourceStalls[db]; !stall.IsZero() {
			return stall
		}
	}
	for _, dependency := range t.Dependencies {
		if stall := d.targetStalls[dependency]; !stall.IsZero() {
			return stall
		}
	}
	worker := d.prover.runner.workers[t]
	if worker == nil || worker.hasSkippedKeys.Load() || worker.tasks.ctx.Err() != nil {
		return health.NewStall(health.HeldByCommand, "a command or --only keeps the leader from writing to %s", t)
	}
	return d.diagnoseWorker(worker)
}

func (d *diagnosis) diagnoseWorker(w *worker) health.Stall {
	t := w.target
	if err := cmp.Or(w.retries.getLastError(), w.resyncRetries.getLastError()); err != nil {
		return convertError(health.TargetFailing, t.String(), err)
	}
	operation, elapsed := w.activity.getOperation()
	isStuck := elapsed > monitorInterval
	findBlocker := func() health.Stall {
		return d.inspector.findBlocker(d.ctx, slices.Concat([]string{t.Server, d.db}, d.prover.sourceNames[t.ID])...)
	}
	switch {
	case operation == starting:
		const format = "the worker of %s is preparing its first batch, as by recording the history of a swap"
		return cmp.Or(findBlocker(), health.NewStall(health.LeaderStarting, format, t))
	case operation == waitingForCommand && isStuck:
		return health.NewStall(health.HeldByCommand, "a command has suspended the worker of %s", t)
	case operation == waitingForMirror:
		return health.NewStall(health.MirrorStale, "%s is not corrected until its mirrors have caught up", t)
	case operation == waitingForThrottle:
		return health.NewStall(health.QueueBacklog, "%s is throttled by --max-rows-per-second or replica lag", t)
	case isStuck && (operation == applying || operation == waitingForPermit):
		if blocker := findBlocker(); !blocker.IsZero() {
			return blocker
		}
		if elapsed > laggingThreshold {
			return w.describeOperation()
		}
	}
	if w.activity.hasLockedRows() {
		return d.describeLockedRows(t)
	}
	if w.isResyncing.Load() {
		return cmp.Or(findBlocker(), health.NewStall(health.ResyncRunning, "a full resync of %s is not complete", t))
	}
	return health.NewStall(health.QueueBacklog, "the worker of %s is draining a backlog", t)
}

func (d *diagnosis) describeLockedRows(t *plan.Target) health.Stall {
	stall := health.NewStall(health.RowsLocked, "rows of %s are locked by another transaction", t)
	if t.Pipeline == nil {
		return stall
	}
	return cmp.Or(d.inspector.findRowLockers(d.ctx, t.Pipeline.Table()), stall)
}

// checkNotWithheld returns a health.StallError if the server withholds the stream, of which the reader sees no error.
func (r *reader) checkNotWithheld(ctx context.Context) error {
	stream, ok := r.source.Changes.(source.StreamInspector)
	if !ok {
		return nil
	}
	stall, err := stream.DiagnoseStream(ctx)
	if err != nil || stall.IsZero() {
		return err
	}
	return &health.StallError{Stall: stall}
}

// describeOperation is for a reader whose batch has not been queued.
func (r *reader) describeOperation() health.Stall {
	if operation, _ := r.activity.getOperation(); operation == waitingForVisibility {
		const format = "a commit is in the change stream of %s, but queries do not see it yet; " +
			"it may be waiting for a synchronous replica"
		return health.NewStall(health.CommitNotVisible, format, r.source.DB)
	}
	const format = "a write of the changes of %s to the queues in %s has not returned"
	return health.NewStall(health.StateUnavailable, format, r.source.DB, r.runner.Store.DB)
}

// describeOperation is for a worker whose batch has not ended.
func (w *worker) describeOperation() health.Stall {
	const format = "a batch for %s has not returned; %s is slow or does not answer"
	return health.NewStall(health.TargetUnresponsive, format, w.target, w.target.Server)
}
