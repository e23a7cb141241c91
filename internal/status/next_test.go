package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/health"
	"onesource/internal/state"
)

func TestSuggestNextCommand(t *testing.T) {
	type setUp func(*Pipeline, *Target, *pipelineContext)
	for name, test := range map[string]struct {
		setUp    setUp
		expected string
	}{
		"verified before cutover": {
			setUp:    func(*Pipeline, *Target, *pipelineContext) {},
			expected: "onesource cutover",
		},
		"edit precedes an error": {
			setUp: func(p *Pipeline, _ *Target, c *pipelineContext) {
				c.isEdited = true
				p.Error = "no such column"
			},
			expected: "onesource preview",
		},
		"unfinished rebuild": {
			setUp:    func(_ *Pipeline, _ *Target, c *pipelineContext) { c.hasUnfinishedRebuild = true },
			expected: "onesource backfill",
		},
		"incomplete backfill": {
			setUp:    func(_ *Pipeline, t *Target, _ *pipelineContext) { t.Progress = 0.9 },
			expected: "onesource backfill",
		},
		"stopped pipeline": {
			setUp:    func(p *Pipeline, _ *Target, _ *pipelineContext) { p.Error = "no such column" },
			expected: "onesource check",
		},
		"failing target": {
			setUp:    func(_ *Pipeline, t *Target, _ *pipelineContext) { t.Error = "lock timeout" },
			expected: "onesource status --watch",
		},
		"failing source": {
			setUp:    func(_ *Pipeline, _ *Target, c *pipelineContext) { c.hasSourceError = true },
			expected: "onesource status --watch",
		},
		"stalled target": {
			setUp:    func(_ *Pipeline, t *Target, _ *pipelineContext) { t.Stall.Code = health.RowsLocked },
			expected: "onesource status --watch",
		},
		"absent pipeline": {
			setUp: func(p *Pipeline, _ *Target, c *pipelineContext) {
				p.IsAbsent = true
				c.hasSeveralTables = true
			},
			expected: "onesource check",
		},
		"paused pipeline": {
			setUp: func(p *Pipeline, t *Target, _ *pipelineContext) {
				p.IsPaused = true
				t.Stall.Code = health.Paused
			},
			expected: "onesource resume",
		},
		"error of a former leader, in a job with several tables": {
			setUp: func(_ *Pipeline, t *Target, c *pipelineContext) {
				t.Error = "lock timeout"
				*c = pipelineContext{hasSeveralTables: true}
			},
			expected: "onesource stream",
		},
		"interrupted rollback": {
			setUp: func(p *Pipeline, _ *Target, c *pipelineContext) {
				p.Phase = state.RollingBack
				c.hasLeader = false
			},
			expected: "onesource rollback",
		},
		"differences precede rejected rows": {
			setUp: func(_ *Pipeline, t *Target, _ *pipelineContext) {
				t.DifferenceCount = 1
				t.RejectedCount = 1
			},
			expected: "onesource verify --repair",
		},
		"rejected rows": {
			setUp:    func(_ *Pipeline, t *Target, _ *pipelineContext) { t.RejectedCount = 1 },
			expected: "onesource rejected",
		},
		"unverified": {
			setUp:    func(_ *Pipeline, t *Target, _ *pipelineContext) { t.VerifiedAt = time.Time{} },
			expected: "onesource verify",
		},
		"old table needs no verification": {
			setUp: func(p *Pipeline, t *Target, _ *pipelineContext) {
				p.Phase = state.AfterCutover
				*t = Target{Progress: 1, isRollbackOnly: true}
			},
			expected: "onesource finish",
		},
		"documents": {
			setUp: func(p *Pipeline, _ *Target, c *pipelineContext) {
				p.Phase = PhaseDocuments
				c.hasSeveralTables = true
			},
		},
		"several tables": {
			setUp: func(p *Pipeline, _ *Target, c *pipelineContext) {
				p.Table = "erp.Ann's orders"
				c.hasSeveralTables = true
			},
			expected: `onesource cutover --only 'erp.Ann'\''s orders'`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			pipeline := Pipeline{Phase: state.BeforeCutover, Targets: []Target{{Progress: 1, VerifiedAt: time.Now()}}}
			context := pipelineContext{hasLeader: true}
			test.setUp(&pipeline, &pipeline.Targets[0], &context)
			assert.Equal(t, test.expected, pipeline.suggestNextCommand(context))
		})
	}
}
