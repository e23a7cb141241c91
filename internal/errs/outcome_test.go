package errs_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

func TestListProblems_FlattensAndDeduplicates(t *testing.T) {
	problem := &errs.Problem{DB: "erp", Message: "no key", Hint: "Add one."}
	err := errors.Join(
		errs.MarkRefused(errors.Join(problem, errors.New("timeout"))),
		errs.MarkFailed(errors.New("timeout")),
		fmt.Errorf("mirror: %w", &errs.Problem{Message: "dropped"}),
		problem,
	)
	expected := []*errs.Problem{problem, {Message: "timeout"}, {Message: "mirror: dropped"}}
	assert.Equal(t, expected, errs.ListProblems(err))
}

func TestMarkRefusedAndMarkFailed_KeepNil(t *testing.T) {
	assert.NoError(t, errs.MarkRefused(nil))
	assert.NoError(t, errs.MarkFailed(nil))
}
