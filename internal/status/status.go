// Package status reads a job's phases, progress and lag from its stored state, and exposes them as text and metrics.
// It takes no lock and writes nothing.
package status

import (
	"slices"
	"time"

	"onesource/internal/health"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// Phases that only status reports.
const (
	PhaseNotStarted state.Phase = "not_started"
	PhaseDocuments  state.Phase = "documents"
)

// Database is the status of one business database.
type Database struct {
	DB string `json:"db"`
	// Leader describes the process that holds the lease, and is empty if there is none.
	Leader    string     `json:"leader"`
	Sources   []Source   `json:"sources"`
	Pipelines []Pipeline `json:"entries"`
	// HoldCount counts the master changes that await an approval, and HeldRowCount the live rows that they would alter.
	HoldCount    int64 `json:"pending"`
	HeldRowCount int64 `json:"held_rows"`
	// Error is why the state could not be read.
	Error string `json:"trouble,omitempty"`
	// Stall is set if nothing can be shown to be current: the leader is absent or frozen, or the state is unavailable.
	Stall health.Stall `json:"stall,omitzero"`
	// IsReady is the database's part of /readyz. Only the HTTP handler sets it.
	IsReady bool `json:"-"`
}

// Source is the status of one change stream.
type Source struct {
	DB            string  `json:"db"`
	RetainedBytes int64   `json:"retained_wal_bytes"`
	UnreadBytes   int64   `json:"unread_bytes"`
	LagSeconds    float64 `json:"lag_seconds"`
	Error         string  `json:"trouble,omitempty"`
	// Stall is set once LagSeconds exceeds health.StallThreshold, and whenever Database.Stall is.
	Stall health.Stall `json:"stall,omitzero"`

	// PollWaitSeconds is the part of LagSeconds that the interval of poll explains. Readiness ignores it.
	PollWaitSeconds float64 `json:"-"`
	// isUnmeasured is set if the source did not answer, so that the byte counts are unknown.
	isUnmeasured bool
}

// Pipeline is the status of one table or document.
type Pipeline struct {
	Table   string      `json:"table"`
	Phase   state.Phase `json:"phase"`
	Targets []Target    `json:"targets"`
	// Coverage is empty until it has been measured, at CoverageTime.
	Coverage     []state.Coverage        `json:"coverage,omitempty"`
	CoverageTime time.Time               `json:"coverage_at,omitzero"`
	Corrections  []state.CorrectionCount `json:"corrections,omitempty"`
	// IsPaused is set from onesource pause until onesource resume.
	IsPaused bool `json:"paused,omitempty"`
	// IsAbsent is set if the job file lacks the pipeline, which keeps running.
	IsAbsent bool `json:"absent,omitempty"`
	// Error is why the pipeline is stopped.
	Error string `json:"trouble,omitempty"`
	// NextCommand is empty if the running stream is all that is needed.
	NextCommand string `json:"next"`
}

// Target is the status of one target.
type Target struct {
	Target string    `json:"target"`
	Kind   plan.Kind `json:"kind"`
	// Progress runs from 0 to 1 during the backfill.
	Progress      float64 `json:"progress"`
	LagSeconds    float64 `json:"lag_seconds"`
	QueuedCount   int64   `json:"queued"`
	RejectedCount int64   `json:"rejected"`
	// AcknowledgedCount counts the rejected rows that RejectedCount leaves out.
	AcknowledgedCount int64     `json:"acknowledged"`
	VerifiedAt        time.Time `json:"verified_at,omitzero"`
	DifferenceCount   int64     `json:"differences"`
	// Error is the last error of the target's worker, which retries it.
	Error string `json:"trouble,omitempty"`
	// Stall is set once LagSeconds exceeds health.StallThreshold, and whenever Database.Stall is.
	Stall health.Stall `json:"stall,omitzero"`

	// PollWaitSeconds is the part of LagSeconds that the interval of poll explains. Readiness ignores it.
	PollWaitSeconds float64 `json:"-"`
	// ID is unique in the database. A mirror that pipelines share has the same ID in each.
	ID string `json:"-"`
	// Sources names the databases whose change streams feed the target directly.
	Sources []string `json:"-"`
	// Dependencies holds the IDs of the targets that it reads, which precede it in Pipeline.Targets.
	Dependencies []string `json:"-"`

	isRollbackOnly bool
}

// isReady reports whether the database has a leader, no error, no incomplete backfill and no lag above maxLag.
// The targets of a paused pipeline are exempt, but not its mirrors.
func (d Database) isReady(maxLag time.Duration) bool {
	isSourceUnready := func(source Source) bool {
		return source.Error != "" || source.LagSeconds-source.PollWaitSeconds > maxLag.Seconds()
	}
	if d.Error != "" || d.Leader == "" || slices.ContainsFunc(d.Sources, isSourceUnready) {
		return false
	}
	return !slices.ContainsFunc(d.Pipelines, func(pipeline Pipeline) bool {
		return pipeline.Error != "" || pipeline.hasTarget(func(t Target) bool {
			isExempt := pipeline.IsPaused && t.Kind != plan.KindMirror
			return !isExempt && (t.isFailing() || t.isIncomplete() || t.LagSeconds-t.PollWaitSeconds > maxLag.Seconds())
		})
	})
}

// hasSourceError reports whether a source that feeds pipeline is failing.
func (d Database) hasSourceError(pipeline Pipeline) bool {
	return slices.ContainsFunc(d.Sources, func(source Source) bool {
		isFed := func(t Target) bool { return slices.Contains(t.Sources, source.DB) }
		return source.Error != "" && pipeline.hasTarget(isFed)
	})
}

func (p Pipeline) hasTarget(matches func(Target) bool) bool {
	return slices.ContainsFunc(p.Targets, matches)
}

func (t Target) isFailing() bool         { return t.Error != "" }
func (t Target) isStalled() bool         { return !t.Stall.IsZero() }
func (t Target) isIncomplete() bool      { return t.Progress < 1 }
func (t Target) hasDifferences() bool    { return t.DifferenceCount > 0 }
func (t Target) hasRejectedRows() bool   { return t.RejectedCount > 0 }
func (t Target) needsVerification() bool { return t.VerifiedAt.IsZero() && !t.isRollbackOnly }
