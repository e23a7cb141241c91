package errs_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

func TestClassification(t *testing.T) {
	for name, test := range map[string]struct {
		err                  error
		isFatal, isTransient bool
	}{
		"nil":                     {},
		"unclassified":            {err: io.EOF, isTransient: true},
		"unreachable":             {err: &errs.UnreachableError{Err: io.EOF}, isTransient: true},
		"stream gap":              {err: errs.ErrStreamGap, isTransient: true},
		"problem":                 {err: &errs.Problem{}},
		"row error":               {err: &errs.RowError{Err: io.EOF}},
		"authentication":          {err: &errs.AuthError{}},
		"wrapped fenced":          {err: fmt.Errorf("commit: %w", errs.ErrFenced), isFatal: true},
		"replan joined with EOF":  {err: errors.Join(io.EOF, errs.ErrReplan), isFatal: true},
		"problem joined with EOF": {err: errors.Join(io.EOF, &errs.Problem{})},
	} {
		assert.Equal(t, test.isFatal, errs.IsFatal(test.err), name)
		assert.Equal(t, test.isTransient, errs.IsTransient(test.err), name)
	}
}

func TestIsSameFailure(t *testing.T) {
	refused := &errs.UnreachableError{DB: "mdm", Err: errors.New("connection refused")}
	timedOut := &errs.UnreachableError{DB: "mdm", Err: errors.New("i/o timeout")}
	assert.True(t, errs.IsSameFailure(refused, timedOut))
	assert.True(t, errs.IsSameFailure(errors.New("EOF"), io.EOF))
	assert.False(t, errs.IsSameFailure(refused, io.EOF))
	assert.False(t, errs.IsSameFailure(nil, io.EOF))
	assert.False(t, errs.IsSameFailure(nil, nil))
}

func TestFlatten_ExpandsJoinsButNotWrappers(t *testing.T) {
	wrapped := fmt.Errorf("read: %w", io.EOF)
	joined := errors.Join(errors.Join(wrapped, errs.ErrFenced), errs.ErrReplan)
	assert.Equal(t, []error{wrapped, errs.ErrFenced, errs.ErrReplan}, errs.Flatten(joined))
	assert.Empty(t, errs.Flatten(nil))
}
