package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"onesource/internal/connect"
	"onesource/internal/errs"
	"onesource/internal/health"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

const (
	monitorInterval = time.Second
	// laggingThreshold is the lag from which a target no longer follows the beacon, and its cause is looked for.
	laggingThreshold = 3 * time.Second
	// finalReportTimeout bounds the delay that an unresponsive database adds to releasing the lease.
	finalReportTimeout = time.Second
)

// monitor publishes a leader's proofs and stalls for as long as it holds its lease, also between two runners.
type monitor struct {
	store  *state.Store
	wakeup notify.Signal

	// mutex guards what runners hand over.
	mutex     sync.Mutex
	prover    *prover
	inspector *inspector
	openErr   error
	// caughtUpAt holds, by target id, when the last successful catch-up began.
	caughtUpAt map[string]time.Time

	// Only the monitor's goroutine uses the rest, and saveFinalReport once that has ended.
	clock    databaseClock
	isLoaded bool
	report   health.Report
	// unreportedSince is when the first runner's targets that no leader has reported were last known to be current.
	// A short backfill and the first release leave such targets. It is zero once they are in the report.
	unreportedSince time.Time
	saved           savedReport
	beacon          state.Beacon
	log             stallLog
	lastErr         error
}

type monitorKey struct{}

// runMonitored runs lead, whose context gives its runners the monitor. The state must have been migrated,
// and the lease must be held until runMonitored returns.
func runMonitored(ctx context.Context, scope *plan.Scope, lead func(context.Context) error) error {
	m := &monitor{
		store:      scope.Store,
		wakeup:     notify.NewSignal(),
		inspector:  newInspector(scope),
		caughtUpAt: map[string]time.Time{},
		log:        stallLog{db: scope.Name, startTime: time.Now()},
	}
	// The monitor outlives ctx, as the leader's last writes do.
	monitorCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { m.run(monitorCtx) })
	err := lead(context.WithValue(ctx, monitorKey{}, m))
	stop()
	running.Wait()

	finalCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalReportTimeout)
	defer cancel()
	if saveErr := m.saveFinalReport(finalCtx); saveErr != nil {
		// Status then counts lag from an earlier report.
		slog.Debug("could not store the final health report", "db", scope.Name, "error", saveErr)
	}
	return err
}

// getMonitor needs a context that descends from that of runMonitored.
func getMonitor(ctx context.Context) *monitor {
	return ctx.Value(monitorKey{}).(*monitor)
}

// recordOpenResult records why no runner could be opened, or that one was if err is nil.
func (m *monitor) recordOpenResult(err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.openErr = err
	if errs.IsFatal(err) || errors.Is(err, context.Canceled) {
		// The attempt was abandoned for another.
		m.openErr = nil
	}
}

// observe makes the monitor prove the targets of runner, from now until that stops.
func (m *monitor) observe(runner *Runner) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.prover = newProver(runner)
	m.inspector = newInspector(runner.Scope)
	m.wakeup.Notify()
}

// recordCaughtUp records that the workers of targets, which are in the graph's order, have processed every change that
// was committed before startTime. A short command thus leaves a proof, although no round of the monitor has ended.
func (m *monitor) recordCaughtUp(runner *Runner, targets []*plan.Target, startTime time.Time) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	isUnproven := func(t *plan.Target) bool { return m.caughtUpAt[t.ID].Before(startTime) }
	for _, t := range targets {
		if !runner.workers[t].hasSkippedKeys.Load() && !slices.ContainsFunc(t.Dependencies, isUnproven) {
			m.caughtUpAt[t.ID] = startTime
		}
	}
}

func (m *monitor) run(ctx context.Context) {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	for {
		err := m.runRound(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !errs.IsSameFailure(m.lastErr, err) {
			slog.Warn("could not publish the health report; lag grows until that succeeds",
				"db", m.store.DB, "error", err)
		}
		m.lastErr = err
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.wakeup:
		}
	}
}

func (m *monitor) runRound(ctx context.Context) error {
	if err := m.loadReport(ctx); err != nil || !m.isLoaded {
		return err
	}
	m.mutex.Lock()
	prover := m.prover
	diagnosis := &diagnosis{ctx: ctx, db: m.store.DB, prover: prover, inspector: m.inspector, openErr: m.openErr}
	m.mutex.Unlock()

	var provenAt map[string]time.Time
	diagnosis.stateErr = m.lastErr
	if prover != nil && prover.runner.ctx.Err() == nil {
		provenAt, diagnosis.stateErr = prover.runRound(ctx)
	}
	m.updateProofs(prover, provenAt)
	now := m.clock.convert(time.Now())
	diagnosis.assignStalls(m.report, now)
	m.log.logChanges(ctx, m.report, now)

	// The report precedes the beacon, which must not pass a target that the stored report shows as following it.
	var saveErr error
	isBusy := prover != nil && prover.hasQueuedChanges()
	if m.saved.isOutdated(m.report) || (isBusy && m.saved.isDueWhileBusy()) {
		saveErr = m.saveReport(ctx)
	}
	return errors.Join(saveErr, m.moveBeacon(ctx, now))
}

// loadReport takes over the proofs of the previous leader. It does nothing while the job has no state.
func (m *monitor) loadReport(ctx context.Context) error {
	if m.isLoaded {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	instanceID, err := m.store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return err
	}
	previous, err := m.store.LoadHealthReport(ctx)
	if err != nil {
		return err
	}
	nowMicros, err := m.store.ReadClock(ctx, m.store)
	if err != nil {
		return err
	}
	m.clock.set(time.UnixMicro(nowMicros))
	m.unreportedSince, err = m.readOldestCommitTime(ctx)
	if err != nil {
		return err
	}
	name := connect.GetApplicationName()
	if previous.Leader != "" && previous.Leader != name && !previous.IsFinal {
		slog.Warn("the previous leader did not release its lease: it was killed, frozen or disconnected",
			"db", m.store.DB, "previous_leader", previous.Leader)
	}
	m.report = previous
	m.report.Leader = name
	m.report.IsFinal = false
	m.isLoaded = true
	return nil
}

// readOldestCommitTime returns the earliest time in a checkpoint or a queue, or the zero time if there is none.
func (m *monitor) readOldestCommitTime(ctx context.Context) (time.Time, error) {
	checkpoints, err := m.store.ListCheckpoints(ctx)
	if err != nil {
		return time.Time{}, err
	}
	backlogs, err := m.store.ListBacklogs(ctx)
	if err != nil {
		return time.Time{}, err
	}
	commitTimes := slices.Concat(
		xslices.Map(checkpoints, func(checkpoint state.Checkpoint) int64 { return checkpoint.CommitTime }),
		xslices.Map(backlogs, func(backlog state.Backlog) int64 { return backlog.Oldest.CommitTime }),
	)
	commitTimes = slices.DeleteFunc(commitTimes, func(commitTime int64) bool { return commitTime <= 0 })
	if len(commitTimes) == 0 {
		return time.Time{}, nil
	}
	return time.UnixMicro(slices.Min(commitTimes)).UTC(), nil
}

// updateProofs replaces the maps of the report, so that a saved copy does not change. prover may be nil.
func (m *monitor) updateProofs(prover *prover, provenAt map[string]time.Time) {
	sources := map[string]health.Proof{}
	if prover == nil {
		for db, proof := range m.report.Sources {
			sources[db] = m.advanceProof(proof)
		}
	} else {
		m.report.Layout = prover.layout.Inherit(m.report.Layout)
		for db, src := range prover.sources {
			proof := m.advanceProof(m.report.Sources[db], src.currentAt)
			proof.PolledAt = time.Time{}
			if src.isPolled {
				proof.PolledAt = m.advancePollTime(m.report.Sources[db], src.reader.poller.GetPollStatus().ComparedAt)
			}
			sources[db] = proof
		}
	}
	m.report.Sources = sources

	m.mutex.Lock()
	defer m.mutex.Unlock()
	targets := map[string]health.Proof{}
	for _, t := range m.report.Layout.ListTargets() {
		targets[t.ID] = m.advanceTargetProof(prover, t.ID, provenAt[t.ID])
		for _, db := range t.Sources {
			// A target that has caught up shows that its readers have.
			if proof, ok := sources[db]; ok {

				sources[db] = m.advanceProof(proof, m.caughtUpAt[t.ID])
			}
		}
	}
	m.report.Targets = targets
	clear(m.caughtUpAt)
	if prover != nil {
		m.unreportedSince = time.Time{}
	}
}

// advanceTargetProof needs mutex to be held. prover may be nil.
func (m *monitor) advanceTargetProof(prover *prover, id string, provenAt time.Time) health.Proof {
	previous := m.report.Targets[id]
	proof := m.advanceProof(previous, provenAt, m.caughtUpAt[id])
	if prover == nil || prover.runner.Graph.FindTarget(id) == nil {
		return proof
	}
	proof.PolledAt = time.Time{}
	if comparedAt, isPolled := prover.comparedAt[id]; isPolled {
		proof.PolledAt = m.advancePollTime(previous, comparedAt, m.caughtUpAt[id])
	}
	return proof
}

// advanceProof returns a proof without a stall, for the latest of previous and localTimes.
// The lag of something that this leader has added counts from now.
func (m *monitor) advanceProof(previous health.Proof, localTimes ...time.Time) health.Proof {
	now := m.clock.convert(time.Now())
	proof := health.Proof{CurrentAt: previous.CurrentAt, PolledAt: previous.PolledAt}
	if proof.CurrentAt.IsZero() {
		proof.CurrentAt = m.unreportedSince
	}
	// A time in the future was stored before the database's clock was set back.
	if proof.CurrentAt.IsZero() || proof.CurrentAt.After(now) {
		proof.CurrentAt = now
	}
	for _, localTime := range localTimes {
		if provenAt := m.clock.convert(localTime); provenAt.After(proof.CurrentAt) {
			proof.CurrentAt = provenAt
		}
	}
	// The beacon never passes a follower, so one that is behind it cannot begin to follow.
	proof.FollowsBeacon = now.Sub(proof.CurrentAt) < laggingThreshold && !proof.CurrentAt.Before(m.beacon.Time())
	return proof
}

func (m *monitor) saveReport(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := m.store.SaveHealthReport(ctx, m.report)
	if err == nil {
		m.saved = savedReport{report: m.report, savedAt: time.Now()}
		return nil
	}
	m.saved.isUncertain = true
	instanceID, readErr := m.store.ReadInstanceID(ctx)
	if readErr == nil && instanceID == "" {
		// The job has been torn down.
		m.isLoaded = false
		return nil
	}
	return err
}

// moveBeacon does nothing unless the last write of the report is known to have succeeded.
func (m *monitor) moveBeacon(ctx context.Context, now time.Time) error {
	if m.saved.isUncertain {
		return nil
	}
	// Cancelling a query would close the lease's connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), state.FrozenTimeout)
	defer cancel()
	beacon := state.NewBeacon(findBeaconTime(m.report, now))
	databaseTime, err := m.store.MoveBeacon(ctx, beacon)
	if err != nil {
		return err
	}
	m.beacon = beacon
	m.clock.set(databaseTime)
	return nil
}

// findBeaconTime returns the latest time at which every follower of the beacon was current.
func findBeaconTime(report health.Report, now time.Time) time.Time {
	beaconTime := now
	for _, proofs := range []map[string]health.Proof{report.Sources, report.Targets} {
		for _, proof := range proofs {
			if proof.FollowsBeacon {
				beaconTime = getEarlier(beaconTime, proof.CurrentAt)
			}
		}
	}
	return beaconTime
}

// saveFinalReport stores the latest proofs, which the beacon no longer carries once the lease is released.
func (m *monitor) saveFinalReport(ctx context.Context) error {
	if err := m.loadReport(ctx); err != nil || !m.isLoaded {
		return err
	}
	m.updateProofs(m.prover, nil)
	m.report.IsFinal = true
	return m.saveReport(ctx)
}
