package errs

import (
	"errors"
	"slices"
)

// ErrDifferencesFound ends a command that has reported differences or rejected rows.
var ErrDifferencesFound = errors.New("differences or rejected rows were found")

// RefusedError marks an error that occurred before the command changed anything.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// FailedError marks an error that occurred after the command may have changed something.
// It takes precedence over any RefusedError or Problem in the same error tree.
type FailedError struct{ Err error }

func (e *FailedError) Error() string { return e.Err.Error() }
func (e *FailedError) Unwrap() error { return e.Err }

// MarkRefused wraps err in a RefusedError. It returns nil for nil.
func MarkRefused(err error) error {
	if err == nil {
		return nil
	}
	return &RefusedError{Err: err}
}

// MarkFailed wraps err in a FailedError. It returns nil for nil.
func MarkFailed(err error) error {
	if err == nil {
		return nil
	}
	return &FailedError{Err: err}
}

// ListProblems returns each distinct error that err joins, as a Problem.
func ListProblems(err error) []*Problem {
	isListed := map[string]bool{}
	return slices.DeleteFunc(appendProblems(nil, err), func(problem *Problem) bool {
		text := problem.Error()
		isDuplicate := isListed[text]
		isListed[text] = true
		return isDuplicate
	})
}

func appendProblems(problems []*Problem, err error) []*Problem {
	for _, part := range Flatten(err) {
		var problem *Problem
		switch part := part.(type) { //nolint:errorlint // errors.As would drop the context that a wrapper adds
		case *RefusedError, *FailedError:
			problems = appendProblems(problems, errors.Unwrap(part))
			continue
		case *Problem:
			problem = part
		default:
			problem = &Problem{Message: part.Error()}
		}
		problems = append(problems, problem)
	}
	return problems
}
