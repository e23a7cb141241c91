package errs

import "errors"

// RowError means that the values of some row made a statement fail, so it can succeed for the other rows.
type RowError struct {
	Reason string
	// IsConflict marks a failure that a change to another row can resolve, such as a unique violation.
	IsConflict bool
	Err        error
}

func (e *RowError) Error() string { return e.Reason }

func (e *RowError) Unwrap() error { return e.Err }

// DenseFailureCount is the number of consecutive items that must fail before the following ones are tried one at a
// time. If most items fail, that takes half the attempts of a bisection.
const DenseFailureCount = 2

// IsolateRowErrors calls attempt with items, and bisects them while it fails with a RowError. Each item that fails
// by itself goes to onFailure. Any other error ends the search. A failed attempt must have no effect.
// Items succeed or fail in their order.
func IsolateRowErrors[T any](items []T, attempt func([]T) error, onFailure func(T, *RowError)) error {
	if len(items) == 0 {
		return nil
	}
	search := isolation[T]{attempt: attempt, onFailure: onFailure}
	return search.isolateErrors(items)
}

type isolation[T any] struct {
	attempt   func([]T) error
	onFailure func(T, *RowError)
	// failureCount counts the items that have failed since the last success.
	failureCount int
}

func (s *isolation[T]) isolateErrors(items []T) error {
	if len(items) > 1 && s.failureCount >= DenseFailureCount {
		return s.bisectItems(items)
	}
	err := s.attempt(items)
	rowErr, isRowErr := errors.AsType[*RowError](err)
	switch {
	case !isRowErr:
		s.failureCount = 0
		return err
	case len(items) > 1:
		return s.bisectItems(items)
	}
	s.failureCount++
	s.onFailure(items[0], rowErr)
	return nil
}

func (s *isolation[T]) bisectItems(items []T) error {
	middle := len(items) / 2
	if err := s.isolateErrors(items[:middle]); err != nil {
		return err
	}
	return s.isolateErrors(items[middle:])
}
