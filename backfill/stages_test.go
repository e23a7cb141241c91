package backfill

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/plan"
	"onesource/internal/target"
)

func TestListPending_SelectsByStageAndState(t *testing.T) {
	newTarget := func(id string, stage target.BackfillStage) *plan.Target {
		return &plan.Target{ID: id, Capabilities: target.Capabilities{BackfillStage: stage}}
	}
	mirror := newTarget("mirror", target.MirrorStage)
	completeMirror := newTarget("complete mirror", target.MirrorStage)
	completeMirror.State.IsBackfilled = true
	staging := newTarget("staging", target.ExternalStage)
	targets := []*plan.Target{completeMirror, mirror, newTarget("live", target.NoBackfill), staging}

	assert.Equal(t, []*plan.Target{mirror}, listPending(targets, target.MirrorStage))
	assert.Empty(t, listPending(targets, target.ShadowStage))
	assert.Equal(t, []*plan.Target{staging}, listPending(targets, target.ExternalStage))
}
