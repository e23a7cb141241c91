package health

import (
	"maps"
	"slices"
	"time"
)

// Report is what a leader stores about health. Its times are by the clock of the database that holds the state.
//
// An idle job must not write, so the time at which the healthy targets were last current is not stored. The leader
// publishes it as its beacon, which is a session lock. A leader that is frozen or dead stops moving the beacon.
type Report struct {
	// Leader is the application name of the process that wrote the report.
	Leader string `json:"leader"`
	// IsFinal is set if that process then released its lease.
	IsFinal bool `json:"is_final,omitempty"`

	Layout Layout `json:"layout"`
	// Sources is indexed by database name, and Targets by target id.
	Sources map[string]Proof `json:"sources"`
	Targets map[string]Proof `json:"targets"`
}

// Proof says that a target had, or a reader had queued, every change that was committed before CurrentAt.
type Proof struct {
	CurrentAt time.Time `json:"current_at"`
	// FollowsBeacon is set if the same holds for the time of the beacon.
	FollowsBeacon bool  `json:"follows_beacon,omitempty"`
	Stall         Stall `json:"stall,omitzero"`
	// PolledAt is zero unless a source is polled. CurrentAt then treats a poll that is not due yet as complete, and the
	// proof holds only up to the earlier of the two.
	PolledAt time.Time `json:"polled_at,omitzero"`
}

// MeasureLag returns the time from the latest proof to now. beacon is zero if there is none.
func (p Proof) MeasureLag(beacon, now time.Time) time.Duration {
	lag := p.MeasureDelay(beacon, now)
	if p.PolledAt.IsZero() {
		return lag
	}
	return max(lag, now.Sub(p.PolledAt))
}

// MeasureDelay is MeasureLag without the wait for a poll that is not due yet.
func (p Proof) MeasureDelay(beacon, now time.Time) time.Duration {
	currentAt := p.CurrentAt
	if p.FollowsBeacon && beacon.After(currentAt) {
		currentAt = beacon
	}
	return max(now.Sub(currentAt), 0)
}

// Layout lists the targets of each pipeline, by pipeline id. It lets status name them when no catalog can be read.
type Layout map[string]PipelineLayout

// PipelineLayout describes one pipeline.
type PipelineLayout struct {
	// Targets has each target after its dependencies.
	Targets []TargetLayout `json:"targets"`
	// Error is why the pipeline is stopped.
	Error string `json:"error,omitempty"`
}

// TargetLayout describes one target.
type TargetLayout struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Sources names the databases that feed the target directly. Dependencies holds the ids of the targets it reads.
	Sources        []string `json:"sources,omitempty"`
	Dependencies   []string `json:"dependencies,omitempty"`
	IsRollbackOnly bool     `json:"is_rollback_only,omitempty"`
}

// Inherit returns l, with each stopped pipeline given the targets that it has in previous. A graph has none for it,
// and their lag must keep growing.
func (l Layout) Inherit(previous Layout) Layout {
	merged := maps.Clone(l)
	for id, pipeline := range l {
		if pipeline.Error != "" && len(pipeline.Targets) == 0 {
			pipeline.Targets = previous[id].Targets
			merged[id] = pipeline
		}
	}
	return merged
}

// ListTargets returns the targets of all pipelines, each once, ordered by pipeline id.
func (l Layout) ListTargets() []TargetLayout {
	var targets []TargetLayout
	isListed := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(l)) {
		for _, target := range l[id].Targets {
			if !isListed[target.ID] {
				isListed[target.ID] = true
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// FindError returns the error of a stopped pipeline that has the target with targetID, or "" if there is none.
func (l Layout) FindError(targetID string) string {
	hasID := func(target TargetLayout) bool { return target.ID == targetID }
	for _, id := range slices.Sorted(maps.Keys(l)) {
		if l[id].Error != "" && slices.ContainsFunc(l[id].Targets, hasID) {
			return l[id].Error
		}
	}
	return ""
}
