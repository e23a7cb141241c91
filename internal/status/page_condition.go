package status

import (
	"cmp"
	"slices"

	"onesource/internal/health"
)

// severity orders the page: the highest comes first.
type severity int

const (
	severityCurrent severity = iota
	severityPending
	severityWarning
	severityFailing
)

// String returns the CSS class.
func (s severity) String() string {
	return [...]string{"current", "pending", "warning", "failing"}[s]
}

// condition is the state of a database, a source, a pipeline or a target. It holds only fixed text.
type condition struct {
	Severity severity
	Label    string
	// Code is empty if nothing is stalled.
	Code health.Code
}

var currentCondition = condition{Severity: severityCurrent, Label: "Current"}

// newStallCondition drops a code that this version does not define, as it comes from the stored state.
func newStallCondition(level severity, label string, code health.Code) condition {
	if code.Describe() == "" {
		code = ""
	}
	return condition{Severity: level, Label: label, Code: code}
}

// chooseWorst returns the first of the conditions that have the highest severity.
func chooseWorst(conditions ...condition) condition {
	return slices.MaxFunc(conditions, func(a, b condition) int { return cmp.Compare(a.Severity, b.Severity) })
}

// classifyDatabase considers only the database's leader and state.
func classifyDatabase(database Database) condition {
	switch {
	case !database.Stall.IsZero():
		return newStallCondition(severityFailing, "Stalled", database.Stall.Code)
	case database.Error != "":
		return newStallCondition(severityFailing, "Failing", health.StateUnavailable)
	case database.Leader == "":
		return newStallCondition(severityFailing, "Stalled", health.NoLeader)
	case database.HoldCount > 0:
		return condition{Severity: severityWarning, Label: "Held changes"}
	}
	return currentCondition
}

func (b viewBuilder) classifySource(source Source) condition {
	if source.Error != "" {
		return newStallCondition(severityFailing, "Failing", cmp.Or(source.Stall.Code, health.SourceFailing))
	}
	return b.classifyLag(source.LagSeconds-source.PollWaitSeconds, source.Stall.Code)
}

// classifyPipeline does not consider the pipeline's targets.
func classifyPipeline(pipeline Pipeline) condition {
	switch {
	case pipeline.Error != "":
		return newStallCondition(severityFailing, "Stopped", health.PipelineStopped)
	case pipeline.IsPaused:
		return condition{Severity: severityWarning, Label: "Paused"}
	case pipeline.Phase == PhaseNotStarted:
		return condition{Severity: severityPending, Label: "Not started"}
	}
	return currentCondition
}

func (b viewBuilder) classifyTarget(t Target) condition {
	switch {
	case t.Stall.Code == health.Paused:
		return condition{Severity: severityWarning, Label: "Paused"}
	case t.isFailing():
		return newStallCondition(severityFailing, "Failing", cmp.Or(t.Stall.Code, health.TargetFailing))
	case t.isIncomplete():
		return condition{Severity: severityPending, Label: "Backfill"}
	}
	conditions := []condition{b.classifyLag(t.LagSeconds-t.PollWaitSeconds, t.Stall.Code)}
	if t.hasDifferences() {
		conditions = append(conditions, condition{Severity: severityWarning, Label: "Differences"})
	}
	if t.hasRejectedRows() {
		conditions = append(conditions, condition{Severity: severityWarning, Label: "Rejected rows"})
	}
	return chooseWorst(conditions...)
}

func (b viewBuilder) classifyLag(lagSeconds float64, code health.Code) condition {
	switch {
	case lagSeconds > b.maxLag.Seconds():
		return newStallCondition(severityFailing, "Stalled", code)
	case code != "":
		return newStallCondition(severityWarning, "Lagging", code)
	}
	return currentCondition
}
