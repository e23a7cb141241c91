package errs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestEncode_KeepsTextClassesAndSentinels(t *testing.T) {
	problem := &errs.Problem{DB: "erp", Message: "3 rows differ", Hint: "Repair them.", Err: errs.ErrDifferencesFound}
	original := errs.MarkFailed(errors.Join(
		problem,
		fmt.Errorf("staging: %w", &errs.AuthError{DB: "tidb", Reason: "access denied"}),
		errs.MarkRefused(&errs.UnreachableError{DB: "mdm", Err: errors.New("connection refused")}),
	))
	text, err := json.Marshal(errs.Encode(original))
	require.NoError(t, err)
	var encoded *errs.Encoded
	require.NoError(t, json.Unmarshal(text, &encoded))

	decoded := encoded.Decode()
	assert.EqualError(t, decoded, original.Error())
	assert.ErrorIs(t, decoded, errs.ErrDifferencesFound)
	assert.NotErrorIs(t, decoded, errs.ErrFenced)
	assert.True(t, errs.Is[*errs.FailedError](decoded))
	assert.True(t, errs.Is[*errs.RefusedError](decoded))
	assert.True(t, errs.Is[*errs.AuthError](decoded))
	assert.True(t, errs.Is[*errs.UnreachableError](decoded))
	problems := errs.ListProblems(decoded)
	require.Len(t, problems, 3)
	assert.Equal(t, "Repair them.", problems[0].Hint)
}

func TestEncode_KeepsNil(t *testing.T) {
	assert.NoError(t, errs.Encode(nil).Decode())
}
