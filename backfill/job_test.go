package backfill

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

func TestRefusesJob(t *testing.T) {
	outage := errs.MarkRefused(&errs.UnreachableError{DB: "erp", Err: errors.New("connection refused")})
	assert.False(t, refusesJob([]error{nil, nil}))
	assert.False(t, refusesJob([]error{outage, nil}))
	assert.True(t, refusesJob([]error{outage, outage}))
	assert.True(t, refusesJob([]error{nil, errs.MarkRefused(&errs.Problem{})}))
	assert.True(t, refusesJob([]error{nil, errs.MarkRefused(&errs.AuthError{})}))
}

func TestClassifyError(t *testing.T) {
	refusal := new(indexGroup).newRefusal("hint", "reason")
	assert.NoError(t, ClassifyError(nil))

	onlyRefusals := ClassifyError(errors.Join(refusal, refusal))
	assert.ErrorIs(t, onlyRefusals, errs.ErrDifferencesFound)
	assert.False(t, errs.Is[*errs.FailedError](onlyRefusals))

	withFailure := ClassifyError(errors.Join(refusal, &errs.Problem{Message: "no disk space"}))
	assert.NotErrorIs(t, withFailure, errs.ErrDifferencesFound)
	assert.True(t, errs.Is[*errs.FailedError](withFailure))
}
