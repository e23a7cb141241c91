// Package errs defines the error classes that decide between retrying, rejecting a row, stopping a pipeline and
// giving up leadership. An unclassified error is transient, and its operation is retried.
package errs

import (
	"errors"
	"fmt"
)

var (
	// ErrStreamGap means that the saved position is no longer in the WAL or binlog.
	// Recovery takes a new position and a full resync.
	ErrStreamGap = errors.New("gap in the change stream")
	// ErrFenced means that another process has advanced the leader epoch.
	ErrFenced = errors.New("fenced: another onesource process is now the leader")
	// ErrReplan means that the plan is stale and must be rebuilt.
	ErrReplan = errors.New("a table definition changed")
	// ErrStopIteration is returned by a visitor to end a read early.
	ErrStopIteration = errors.New("iteration stopped")
)

// AuthError means that a server rejected the credentials. A retry could lock the account,
// so a client returns the error again, without a new attempt, until connect.ResetAuthGates.
type AuthError struct{ DB, Reason string }

func (e *AuthError) Error() string {
	const hint = "Correct the user or password before you try again: repeated failures can lock the account. " +
		"A running service tries again on SIGHUP."
	return fmt.Sprintf("%s: authentication failed: %s\n  %s", e.DB, e.Reason, hint)
}

// UnreachableError means that a connection attempt failed. It is transient.
type UnreachableError struct {
	DB  string
	Err error
}

func (e *UnreachableError) Error() string {
	const hint = "Check that the server is up, and the address and TLS settings in its URL."
	return fmt.Sprintf("%s: cannot connect: %v\n  %s", e.DB, e.Err, hint)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// Is reports whether err's tree contains an error of type E.
func Is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// IsFatal reports whether err must propagate to the leader's outer loop, rather than be retried where it occurred.
func IsFatal(err error) bool {
	return errors.Is(err, ErrFenced) || errors.Is(err, ErrReplan)
}

// IsTransient reports whether retrying the same operation may succeed without an operator or a change to a row.
func IsTransient(err error) bool {
	if err == nil {
		return false
	}
	return !IsFatal(err) && !Is[*AuthError](err) && !Is[*Problem](err) && !Is[*RowError](err)
}

// IsSameFailure reports whether b repeats a, and so need not be logged again.
// All connection failures count as one, because their messages vary during a single outage.
func IsSameFailure(a, b error) bool {
	if a == nil || b == nil {
		return false
	}
	if Is[*UnreachableError](a) && Is[*UnreachableError](b) {
		return true
	}
	return a.Error() == b.Error()
}

// Flatten returns the leaves of nested errors.Join results, in order.
func Flatten(err error) []error {
	if err == nil {
		return nil
	}
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return []error{err}
	}
	var leaves []error
	for _, child := range joined.Unwrap() {
		leaves = append(leaves, Flatten(child)...)
	}
	return leaves
}
