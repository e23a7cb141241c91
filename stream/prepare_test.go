package stream

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/backfill"
	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/verify"
)

func TestEvaluateVerification(t *testing.T) {
	processed := config.Document{Index: config.Index{DB: "search", Name: "orders"}, Processor: []string{"mask"}}
	scope := &plan.Scope{Name: "erp", Job: &config.Job{Documents: []config.Document{processed}}}
	results := []verify.Result{
		{Target: "search.orders", DifferenceCount: 5},
		{Target: "erp.orders_new", DifferenceCount: 2},
	}
	untilCaughtUp := Options{UntilCaughtUp: true}

	t.Run("differences do not stop a service", func(t *testing.T) {
		assert.NoError(t, evaluateVerification(scope, Options{}, results, nil))
	})
	t.Run("differences fail a catch-up", func(t *testing.T) {
		err := evaluateVerification(scope, untilCaughtUp, results, assert.AnError)
		assert.ErrorIs(t, err, errs.ErrDifferencesFound)
		assert.ErrorContains(t, err, "erp: 2 rows differ")
	})
	t.Run("a processor explains differences", func(t *testing.T) {
		assert.NoError(t, evaluateVerification(scope, untilCaughtUp, results[:1], nil))
	})
	t.Run("an outage is only logged", func(t *testing.T) {
		assert.NoError(t, evaluateVerification(scope, Options{}, nil, &errs.UnreachableError{Err: assert.AnError}))
	})
	t.Run("any other error is a failure", func(t *testing.T) {
		assert.True(t, errs.Is[*errs.FailedError](evaluateVerification(scope, Options{}, nil, assert.AnError)))
	})
}

func TestIsTargetFailure(t *testing.T) {
	assert.True(t, isTargetFailure(&errs.UnreachableError{Err: assert.AnError}))
	assert.True(t, isTargetFailure(&errs.Problem{Err: backfill.ErrRebuildRefused}))
	assert.False(t, isTargetFailure(&errs.Problem{Message: "no primary key"}))
	assert.False(t, isTargetFailure(assert.AnError))
	assert.False(t, isTargetFailure(nil))
}
