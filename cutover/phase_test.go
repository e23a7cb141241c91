package cutover

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgtable"
	"onesource/internal/schema"
	"onesource/internal/state"
)

func newTestPipeline(table string, phase state.Phase, mode config.CutoverMode) *plan.Pipeline {
	pipeline := &plan.Pipeline{
		State: state.Pipeline{
			ID:         "t" + table,
			Phase:      phase,
			Names:      state.TableNames{Schema: "public", Table: table},
			Definition: state.Definition{Table: &config.Table{DB: "erp", Table: table, Cutover: mode}},
		},
	}
	pipeline.Postgres.Rule = &pgtable.Rule{Table: &schema.Table{ID: 100, Name: table}}
	pipeline.Rule = pipeline.Postgres.Rule
	if mode != config.CutoverInPlace {
		pipeline.Shadow = &plan.Target{}
	}
	return pipeline
}

func newTestOperation(command command, options Options) *operation {
	return newOperation(command, &plan.Scope{Name: "erp"}, options)
}

// describeTransition spells out what a command does with a pipeline.
func describeTransition(command command, pipeline *plan.Pipeline) string {
	if problem, ok := errors.AsType[*errs.Problem](command.checkPhase("erp", pipeline)); ok {
		return "refuse: " + problem.Message
	}
	transition := command.findTransition(pipeline)
	verb := map[action]string{actionRun: "run", actionResume: "resume", actionNone: "done"}[transition.action]
	return fmt.Sprintf("%s: %s", verb, transition.nextPhase)
}

func TestTransitions_CoverEveryCommandPhaseAndMode(t *testing.T) {
	const notCutOver = "refuse: orders is not cut over"
	for _, test := range []struct {
		command  command
		phase    state.Phase
		expected string
		// expectedInPlace is set if in_place differs from swap and redirect.
		expectedInPlace string
	}{
		{command: commandCutover, phase: state.BeforeCutover, expected: "run: after_cutover"},
		{command: commandCutover, phase: state.AfterCutover, expected: "done: after_cutover"},
		{command: commandCutover, phase: state.RollingBack, expected: "refuse: a rollback of orders is in progress"},
		{command: commandCutover, phase: state.Finished, expected: "done: finished"},

		{command: commandRollback, phase: state.BeforeCutover, expected: "done: before_cutover"},
		{
			command: commandRollback, phase: state.AfterCutover,
			expected: "run: before_cutover", expectedInPlace: "run: rolling_back",
		},
		{command: commandRollback, phase: state.RollingBack, expected: "resume: before_cutover"},
		{command: commandRollback, phase: state.Finished, expected: "refuse: the rollback window of orders is closed"},

		{command: commandFinish, phase: state.BeforeCutover, expected: notCutOver},
		{command: commandFinish, phase: state.AfterCutover, expected: "run: finished"},
		{command: commandFinish, phase: state.RollingBack, expected: notCutOver},
		{command: commandFinish, phase: state.Finished, expected: "done: finished"},

		{command: commandUndo, phase: state.BeforeCutover, expected: notCutOver},
		{command: commandUndo, phase: state.AfterCutover, expected: "run: after_cutover"},
		{command: commandUndo, phase: state.RollingBack, expected: notCutOver},
		{command: commandUndo, phase: state.Finished, expected: "run: finished"},

		{command: commandCutover, phase: "new", expected: "refuse: the saved phase of orders is unknown"},
	} {
		for _, mode := range []config.CutoverMode{config.CutoverSwap, config.CutoverRedirect, config.CutoverInPlace} {
			expected := test.expected
			if mode == config.CutoverInPlace && test.expectedInPlace != "" {
				expected = test.expectedInPlace
			}
			actual := describeTransition(test.command, newTestPipeline("orders", test.phase, mode))
			assert.Equal(t, expected, actual, "%s in phase %s and mode %s", test.command, test.phase, mode)
		}
	}
}

func TestTransitions_RefusalsNameACommand(t *testing.T) {
	for _, transition := range transitions {
		if transition.action == actionRefuse {
			assert.Regexp(t, "onesource (cutover|rollback|undo)", transition.refusal.hint)
		}
	}
}

func TestFilterPending_SkipsTablesThatAreDoneOrResuming(t *testing.T) {
	pipelines := []*plan.Pipeline{
		newTestPipeline("a", state.BeforeCutover, config.CutoverSwap),
		newTestPipeline("b", state.AfterCutover, config.CutoverSwap),
		newTestPipeline("c", state.RollingBack, config.CutoverInPlace),
	}
	require.Equal(t, pipelines[:1], commandCutover.filterPending(pipelines))
	require.Equal(t, pipelines[1:2], commandRollback.filterPending(pipelines))
}
