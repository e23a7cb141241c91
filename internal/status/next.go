package status

import (
	"onesource/internal/display"
	"onesource/internal/state"
)

const (
	backfillCommand = "onesource backfill"
	checkCommand    = "onesource check"
	pendingCommand  = "onesource pending"
	streamCommand   = "onesource stream"
	watchCommand    = "onesource status --watch"
)

// pipelineContext holds what the next command depends on, besides the pipeline's status.
type pipelineContext struct {
	// hasLeader is not set for a frozen leader, which a new stream replaces.
	hasLeader      bool
	hasSourceError bool
	hasHolds       bool
	// isEdited is set if the job file has another definition, which may be an older one.
	isEdited             bool
	hasUnfinishedRebuild bool
	hasSeveralTables     bool
}

// suggestNextCommand returns a command line to paste into a shell, or "" if the running stream is all that is needed.
func (p Pipeline) suggestNextCommand(context pipelineContext) string {
	command := p.chooseNextCommand(context)
	if p.IsAbsent && command != streamCommand && command != watchCommand {
		// No other command selects the pipeline.
		return checkCommand
	}
	// A database has one leader, so the stream is never limited to one table.
	coversJob := command == streamCommand || command == pendingCommand
	if command == "" || coversJob || p.IsAbsent || !context.hasSeveralTables {
		return command
	}
	return command + " --only " + display.QuoteShellWord(p.Table)
}

func (p Pipeline) chooseNextCommand(context pipelineContext) string {
	isImpaired := context.hasSourceError || p.hasTarget(Target.isFailing) || p.hasTarget(Target.isStalled)
	switch {
	case context.isEdited:
		return "onesource preview"
	case context.hasUnfinishedRebuild, p.hasTarget(Target.isIncomplete):
		return backfillCommand
	case p.Error != "":
		// The pipeline does not resolve against the catalogs, which check reports with a fix.
		return checkCommand
	case p.IsPaused:
		return "onesource resume"
	case context.hasLeader && isImpaired:
		// The leader keeps trying, and status shows the cause until it succeeds.
		return watchCommand
	case p.Phase == state.RollingBack:
		return "onesource rollback"
	case !context.hasLeader:
		return streamCommand
	case context.hasHolds && p.Phase != PhaseDocuments:
		return pendingCommand
	case p.hasTarget(Target.hasDifferences):
		return "onesource verify --repair"
	case p.hasTarget(Target.hasRejectedRows):
		return "onesource rejected"
	case p.hasTarget(Target.needsVerification):
		return "onesource verify"
	case p.Phase == state.BeforeCutover:
		return "onesource cutover"
	case p.Phase == state.AfterCutover:
		return "onesource finish"
	}
	return ""
}
