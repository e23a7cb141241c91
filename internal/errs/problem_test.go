package errs_test

import (
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/errs"
)

func TestProblem_FormatsTextAndJSON(t *testing.T) {
	problem := errs.NewProblem("erp", "Run this:", "wal_level is %s", "replica").WithSQL("%s;\n%s;", "A", "B")
	assert.EqualError(t, problem, "erp: wal_level is replica\n  Run this:\n  A;\n  B;")
	assert.EqualError(t, &errs.Problem{Message: "no key"}, "no key")

	encoded, err := json.Marshal(problem.AsWarning())
	require.NoError(t, err)
	expected := `{"db": "erp", "cause": "wal_level is replica", "cure": "Run this:", "sql": "A;\nB;", "warning": true}`
	assert.JSONEq(t, expected, string(encoded))
}

func TestDropWarnings_KeepsOtherErrors(t *testing.T) {
	warning := errs.NewProblem("erp", "", "no index").AsWarning()
	problem := errs.NewProblem("erp", "", "no key")
	assert.NoError(t, errs.DropWarnings(errors.Join(warning, warning)))
	remaining := errs.DropWarnings(errors.Join(warning, errors.Join(problem, warning), io.EOF))
	assert.Equal(t, []error{problem, io.EOF}, errs.Flatten(remaining))
}
