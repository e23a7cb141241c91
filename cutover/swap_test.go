package cutover

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/config"
	"onesource/internal/state"
)

func TestBuildNextState(t *testing.T) {
	for name, test := range map[string]struct {
		command          command
		phase            state.Phase
		mode             config.CutoverMode
		expected         state.Pipeline
		expectedTargetID string
	}{
		"cutover by swap": {
			command: commandCutover, phase: state.BeforeCutover, mode: config.CutoverSwap,
			expected: state.Pipeline{
				Phase: state.AfterCutover, CutoverTime: 9, ShadowTableID: 100, NeedsHistory: true, NeedsRepublish: true,
			},
			expectedTargetID: "torders_old",
		},
		"cutover in place": {
			command: commandCutover, phase: state.BeforeCutover, mode: config.CutoverInPlace,
			expected:         state.Pipeline{Phase: state.AfterCutover, CutoverTime: 9},
			expectedTargetID: "torders",
		},
		"rollback by redirect": {
			command: commandRollback, phase: state.AfterCutover, mode: config.CutoverRedirect,
			expected: state.Pipeline{
				Phase: state.BeforeCutover, CutoverTime: 5, ShadowTableID: 100, NeedsRepublish: true, HistoryLoss: "x",
			},
			expectedTargetID: "torders",
		},
		"rollback in place": {
			command: commandRollback, phase: state.AfterCutover, mode: config.CutoverInPlace,
			expected:         state.Pipeline{Phase: state.RollingBack, CutoverTime: 5, HistoryLoss: "x"},
			expectedTargetID: "torders",
		},
	} {
		pipeline := newTestPipeline("orders", test.phase, test.mode)
		pipeline.State.CutoverTime = 5
		pipeline.State.HistoryLoss = "x"
		test.expected.ID = pipeline.State.ID
		test.expected.Names = pipeline.State.Names
		test.expected.Definition = pipeline.State.Definition
		operation := newTestOperation(test.command, Options{})
		assert.Equal(t, test.expected, operation.buildNextState(pipeline, 9), name)
		assert.Equal(t, test.expectedTargetID, operation.getNewTargetID(pipeline), name)
	}
}
