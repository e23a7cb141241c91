package status

import (
	"math"
	"slices"
	"time"

	"onesource/internal/health"
	"onesource/internal/state"
)

// proofs is what the leader has published. Its times are by the database's clock.
type proofs struct {
	leader state.LeaderStatus
	report health.Report
}

// diagnoseLeader returns the zero Stall if a leader is moving its beacon.
func (p proofs) diagnoseLeader() health.Stall {
	silence := p.leader.Now.Sub(p.leader.Beacon.Time())
	switch {
	case p.leader.Name == "" && p.report.Leader != "" && !p.report.IsFinal:
		const format = "no process is the leader; the last one, %s, was killed, frozen or disconnected"
		return health.NewStall(health.NoLeader, format, p.report.Leader)
	case p.leader.Name == "":
		return health.NewStall(health.NoLeader, "no process is the leader")
	case p.leader.Beacon == 0:
		const format = "the leader, %s, holds the lease but does not report; it is starting, or is frozen"
		return health.NewStall(health.LeaderStarting, format, p.leader.Name)
	case silence > health.StallThreshold:
		const format = "the leader, %s, has not reported for %s; it is frozen, or cannot write to the state"
		return health.NewStall(health.LeaderFrozen, format, p.leader.Name, silence.Round(time.Second))
	}
	return health.Stall{}
}

// evaluate returns the lag in seconds, and its cause. Without a leader that reports, a stored cause may be outdated.
func (p proofs) evaluate(proof health.Proof) (float64, health.Stall) {
	lag := proof.MeasureLag(p.leader.Beacon.Time(), p.leader.Now)
	stall := p.diagnoseLeader()
	if stall.IsZero() {
		stall = proof.Stall
	}
	return lag.Round(time.Millisecond).Seconds(), stall
}

// measurePollWait returns the seconds of the lag in which a polled source is waiting for a poll that is not due yet.
func (p proofs) measurePollWait(proof health.Proof) float64 {
	beacon := p.leader.Beacon.Time()
	return (proof.MeasureLag(beacon, p.leader.Now) - proof.MeasureDelay(beacon, p.leader.Now)).Seconds()
}

// age returns a copy of d as it would be after elapsed, if nothing was shown to be current meanwhile.
func (d Database) age(elapsed time.Duration) Database {
	addElapsed := func(lagSeconds float64) float64 { return math.Round((lagSeconds+elapsed.Seconds())*1000) / 1000 }
	d.Sources = slices.Clone(d.Sources)
	for i := range d.Sources {
		d.Sources[i].LagSeconds = addElapsed(d.Sources[i].LagSeconds)
	}
	d.Pipelines = slices.Clone(d.Pipelines)
	for i := range d.Pipelines {
		targets := slices.Clone(d.Pipelines[i].Targets)
		for j := range targets {
			targets[j].LagSeconds = addElapsed(targets[j].LagSeconds)
		}
		d.Pipelines[i].Targets = targets
	}
	return d
}

// withError returns d for a state that can no longer be read. It changes the slices of d.
func (d Database) withError(err error) Database {
	d.setError(err)
	for i := range d.Sources {
		d.Sources[i].Stall = d.Stall
	}
	for _, pipeline := range d.Pipelines {
		for i := range pipeline.Targets {
			pipeline.Targets[i].Stall = d.Stall
		}
	}
	return d
}

// retain keeps what d lacks of an aged earlier read: the proofs of a beacon that has ended, and retained WAL.
func (d Database) retain(earlier Database) {
	lags := map[string]float64{}
	for _, pipeline := range earlier.Pipelines {
		for _, t := range pipeline.Targets {
			lags[t.ID] = t.LagSeconds
		}
	}
	for _, pipeline := range d.Pipelines {
		for i, t := range pipeline.Targets {
			if lag, ok := lags[t.ID]; ok && !d.Stall.IsZero() {
				pipeline.Targets[i].LagSeconds = min(t.LagSeconds, lag)
			}
		}
	}
	for i, source := range d.Sources {
		index := slices.IndexFunc(earlier.Sources, func(other Source) bool { return other.DB == source.DB })
		if index < 0 {
			continue
		}
		if !d.Stall.IsZero() {
			d.Sources[i].LagSeconds = min(source.LagSeconds, earlier.Sources[index].LagSeconds)
		}
		if source.isUnmeasured {
			d.Sources[i].RetainedBytes = earlier.Sources[index].RetainedBytes
			d.Sources[i].UnreadBytes = earlier.Sources[index].UnreadBytes
		}
	}
}
