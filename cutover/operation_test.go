package cutover

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/postgres/pgswap"
)

func TestDecideOutcome(t *testing.T) {
	expiredCtx, cancel := context.WithCancelCause(t.Context())
	cancel(errDeadline)
	problem := errs.NewProblem("erp", "", "refused")
	for name, test := range map[string]struct {
		ctx     context.Context
		swapErr error
		// expectedErr is nil if the outcome must be Replan.
		expectedErr error
	}{
		"success":                 {ctx: t.Context()},
		"success at the deadline": {ctx: expiredCtx},
		"stale script":            {ctx: t.Context(), swapErr: pgswap.ErrStale},
		"lost connection":         {ctx: t.Context(), swapErr: io.ErrUnexpectedEOF},
		"too slow":                {ctx: t.Context(), swapErr: pgswap.ErrTooSlow, expectedErr: pgswap.ErrTooSlow},
		"refusal":                 {ctx: t.Context(), swapErr: problem, expectedErr: problem},
		"fenced":                  {ctx: t.Context(), swapErr: errs.ErrFenced, expectedErr: errs.ErrFenced},
		"deadline":                {ctx: expiredCtx, swapErr: context.Canceled, expectedErr: errDeadline},
	} {
		outcome, err := newTestOperation(commandCutover, Options{}).decideOutcome(test.ctx, test.swapErr)
		assert.ErrorIs(t, err, test.expectedErr, name)
		assert.Equal(t, test.expectedErr == nil, outcome == engine.Replan, name)
	}
}

func TestDecideOutcome_KeepsBlockersInDeadlineError(t *testing.T) {
	expiredCtx, cancel := context.WithCancelCause(t.Context())
	cancel(errDeadline)
	swapErr := fmt.Errorf("still waiting for pid 7: %w", errDeadline)
	_, err := newTestOperation(commandCutover, Options{}).decideOutcome(expiredCtx, swapErr)
	assert.Equal(t, swapErr, err)
}

func TestDecideOutcome_StopsAfterEightStaleAttempts(t *testing.T) {
	operation := newTestOperation(commandCutover, Options{})
	for range 7 {
		_, err := operation.decideOutcome(t.Context(), pgswap.ErrStale)
		require.NoError(t, err)
	}
	_, err := operation.decideOutcome(t.Context(), pgswap.ErrStale)
	assert.ErrorIs(t, err, pgswap.ErrStale)
}

func TestExplainFailure_ReportsSwappedTables(t *testing.T) {
	operation := newTestOperation(commandCutover, Options{})
	operation.pendingCount = 3
	assert.ErrorContains(t, operation.explainFailure(errDeadline), "no table was swapped")
	operation.swappedCount = 2
	assert.ErrorContains(t, operation.explainFailure(errDeadline), "erp: 2 of 3 tables were swapped")
	assert.NoError(t, operation.explainFailure(nil))
}
