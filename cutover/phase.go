package cutover

import (
	"errors"
	"fmt"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// command is a command that depends on a table's phase.
type command string

const (
	commandCutover  command = "cutover"
	commandRollback command = "rollback"
	commandFinish   command = "finish"
	commandUndo     command = "undo"
)

// action is what a command does with a table.
type action int

const (
	// actionRefuse refuses the whole command.
	actionRefuse action = iota
	// actionRun does the command's work, which leaves the table in the next phase.
	actionRun
	// actionResume completes an in_place rollback: it restores the remaining rows, and then saves the next phase.
	actionResume
	// actionNone means that the work is already done. The command succeeds, and repeats only its idempotent cleanup.
	actionNone
)

// transition is one row of the phase transition table.
type transition struct {
	command command
	phase   state.Phase
	// mode is empty if the row holds for every cutover mode.
	mode config.CutoverMode

	action    action
	nextPhase state.Phase
	refusal   refusal
}

// refusal is the text of an errs.Problem. The format's one argument is the table's name.
type refusal struct {
	format string
	hint   string
}

var (
	refusalRollingBack = refusal{
		format: "a rollback of %s is in progress",
		hint:   "Run onesource rollback to complete it.",
	}
	refusalFinished = refusal{
		format: "the rollback window of %s is closed",
		hint:   "To restore values, use onesource undo, or look them up with onesource history.",
	}
	refusalNotCutOver = refusal{
		format: "%s is not cut over",
		hint:   "Run onesource cutover first, or leave it out with --only.",
	}
)

// transitions holds every phase change. The first row that matches applies.
//
//	before_cutover --cutover--> after_cutover --finish--> finished
//	before_cutover <--rollback-- after_cutover                       (swap, redirect)
//	before_cutover <-- rolling_back <--rollback-- after_cutover      (in_place)
var transitions = []transition{
	{command: commandCutover, phase: state.BeforeCutover, action: actionRun, nextPhase: state.AfterCutover},
	{command: commandCutover, phase: state.AfterCutover, action: actionNone, nextPhase: state.AfterCutover},
	{command: commandCutover, phase: state.RollingBack, action: actionRefuse, refusal: refusalRollingBack},
	{command: commandCutover, phase: state.Finished, action: actionNone, nextPhase: state.Finished},

	{command: commandRollback, phase: state.BeforeCutover, action: actionNone, nextPhase: state.BeforeCutover},
	{
		command: commandRollback, phase: state.AfterCutover, mode: config.CutoverInPlace,
		action: actionRun, nextPhase: state.RollingBack,
	},
	{command: commandRollback, phase: state.AfterCutover, action: actionRun, nextPhase: state.BeforeCutover},
	{command: commandRollback, phase: state.RollingBack, action: actionResume, nextPhase: state.BeforeCutover},
	{command: commandRollback, phase: state.Finished, action: actionRefuse, refusal: refusalFinished},

	{command: commandFinish, phase: state.BeforeCutover, action: actionRefuse, refusal: refusalNotCutOver},
	{command: commandFinish, phase: state.AfterCutover, action: actionRun, nextPhase: state.Finished},
	{command: commandFinish, phase: state.RollingBack, action: actionRefuse, refusal: refusalNotCutOver},
	{command: commandFinish, phase: state.Finished, action: actionNone, nextPhase: state.Finished},

	{command: commandUndo, phase: state.BeforeCutover, action: actionRefuse, refusal: refusalNotCutOver},
	{command: commandUndo, phase: state.AfterCutover, action: actionRun, nextPhase: state.AfterCutover},
	{command: commandUndo, phase: state.RollingBack, action: actionRefuse, refusal: refusalNotCutOver},
	{command: commandUndo, phase: state.Finished, action: actionRun, nextPhase: state.Finished},
}

// findTransition returns the row for a table pipeline. An unknown phase is refused.
func (c command) findTransition(pipeline *plan.Pipeline) transition {
	phase := pipeline.State.Phase
	mode := pipeline.State.Definition.Table.Cutover
	index := slices.IndexFunc(transitions, func(t transition) bool {
		return t.command == c && t.phase == phase && (t.mode == "" || t.mode == mode)
	})
	if index < 0 {
		return transition{action: actionRefuse, refusal: refusal{
			format: "the saved phase of %s is unknown",
			hint:   fmt.Sprintf("Use the release of onesource that saved phase %q.", phase),
		}}
	}
	return transitions[index]
}

// checkPhase returns the refusal, if the command is not allowed in the pipeline's phase.
func (c command) checkPhase(db string, pipeline *plan.Pipeline) error {
	transition := c.findTransition(pipeline)
	if transition.action != actionRefuse {
		return nil
	}
	return errs.NewProblem(db, transition.refusal.hint, transition.refusal.format, pipeline.State.Names.Table)
}

// filterPending returns the pipelines whose phase the command has yet to change.
func (c command) filterPending(pipelines []*plan.Pipeline) []*plan.Pipeline {
	return slices.DeleteFunc(slices.Clone(pipelines), func(pipeline *plan.Pipeline) bool {
		return c.findTransition(pipeline).action != actionRun
	})
}

// listSelectedTables returns the selected table pipelines, and the errors of those that are stopped or paused.
func listSelectedTables(graph *plan.Graph) ([]*plan.Pipeline, error) {
	pipelines := slices.DeleteFunc(graph.ListSelected(), func(pipeline *plan.Pipeline) bool {
		return pipeline.State.Definition.Table == nil
	})
	_, stoppedErr := graph.ListTargets(pipelines...)
	return pipelines, errors.Join(stoppedErr, plan.CheckResumed(pipelines))
}

// listAllowedTables is listSelectedTables, unless one's phase refuses the command. A refusal precedes other errors.
func (c command) listAllowedTables(graph *plan.Graph) ([]*plan.Pipeline, error) {
	pipelines, stoppedErr := listSelectedTables(graph)
	for _, pipeline := range pipelines {
		if err := c.checkPhase(graph.Scope.Name, pipeline); err != nil {
			return nil, err
		}
	}
	return pipelines, stoppedErr
}
