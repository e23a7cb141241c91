package cutover

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/config"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/verify"
)

func TestCheckVerification(t *testing.T) {
	shadow := &plan.Target{Kind: plan.KindShadowTable, Name: "orders_new"}
	mirror := &plan.Target{Kind: plan.KindMirror, Name: "customer", Capabilities: target.Capabilities{IsMirror: true}}
	accept := Options{AcceptRejected: true}
	for name, test := range map[string]struct {
		target   *plan.Target
		result   verify.Result
		options  Options
		expected string
	}{
		"equal":    {target: shadow},
		"rejected": {target: shadow, result: verify.Result{RejectedCount: 2}, expected: "has 2 rejected rows"},
		"accepted": {target: shadow, result: verify.Result{RejectedCount: 2}, options: accept},
		"missing in mirror": {
			target: mirror, result: verify.Result{RejectedCount: 3, MissingCount: 3}, options: accept,
		},
		"missing": {
			target: shadow, result: verify.Result{RejectedCount: 3, MissingCount: 3}, options: accept,
			expected: "cutover blocked: 3 rows cannot be inserted into new table orders_new",
		},
		"different": {
			target: shadow, result: verify.Result{DifferenceCount: 1}, options: accept,
			expected: "has 1 rows that differ",
		},
	} {
		err := newTestOperation(commandCutover, test.options).checkVerification(test.target, test.result)
		if test.expected == "" {
			assert.NoError(t, err, name)
			continue
		}
		assert.ErrorIs(t, err, ErrBlocked, name)
		assert.ErrorContains(t, err, test.expected, name)
	}
}

func TestCheckHistoryLoss_BlocksOnlyStartOfRollback(t *testing.T) {
	pipeline := newTestPipeline("orders", state.AfterCutover, config.CutoverInPlace)
	pipeline.State.HistoryLoss = "key column id was dropped"
	assert.ErrorIs(t, newTestOperation(commandRollback, Options{}).checkHistoryLoss(pipeline), ErrBlocked)
	assert.NoError(t, newTestOperation(commandRollback, Options{AcceptRejected: true}).checkHistoryLoss(pipeline))
	assert.NoError(t, newTestOperation(commandCutover, Options{}).checkHistoryLoss(pipeline))
	pipeline.State.Phase = state.RollingBack
	assert.NoError(t, newTestOperation(commandRollback, Options{}).checkHistoryLoss(pipeline))
}
