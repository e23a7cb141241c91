package main

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/cutover"
	"onesource/internal/errs"
)

func TestGetExitCode(t *testing.T) {
	unclassified := errors.New("connection reset")
	problem := &errs.Problem{Message: "no primary key"}
	for name, test := range map[string]struct {
		err      error
		expected int
	}{
		"success":                 {err: nil, expected: 0},
		"unclassified":            {err: unclassified, expected: 1},
		"problem after a change":  {err: errs.MarkFailed(problem), expected: 1},
		"failure and differences": {err: errors.Join(errs.ErrDifferencesFound, errs.MarkFailed(problem)), expected: 1},
		"problem":                 {err: problem, expected: 2},
		"refusal":                 {err: errs.MarkRefused(unclassified), expected: 2},
		"differences and problem": {err: errors.Join(problem, errs.ErrDifferencesFound), expected: 3},
		"blocked cutover":         {err: fmt.Errorf("erp: %w", cutover.ErrBlocked), expected: 3},
		"authentication":          {err: errs.MarkFailed(errors.Join(problem, &errs.AuthError{})), expected: 4},
	} {
		assert.Equal(t, test.expected, getExitCode(test.err), name)
	}
}
