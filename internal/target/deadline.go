package target

import (
	"errors"
	"time"

	"onesource/internal/errs"
)

// TimeSlice is how long a batch may keep other changes of its target waiting.
const TimeSlice = 200 * time.Millisecond

// Deadline is when Apply should defer the keys that it has not begun. It interrupts no statement.
// The zero value never expires.
type Deadline struct{ expiry time.Time }

// NewDeadline returns a deadline that expires after timeout.
func NewDeadline(timeout time.Duration) Deadline { return Deadline{expiry: time.Now().Add(timeout)} }

// IsSet is false for the zero value.
func (d Deadline) IsSet() bool { return !d.expiry.IsZero() }

// IsExpired reports whether the deadline is set and has passed.
func (d Deadline) IsExpired() bool { return d.IsSet() && !time.Now().Before(d.expiry) }

// IsolateRowErrors is errs.IsolateRowErrors that ends at the deadline, once at least one item has succeeded or failed.
// It returns the trailing items that have done neither.
func (d Deadline) IsolateRowErrors[T any](
	items []T, attempt func([]T) error, onFailure func(T, *errs.RowError),
) (deferred []T, err error) {
	doneCount := 0
	attemptBeforeDeadline := func(part []T) error {
		if doneCount > 0 && d.IsExpired() {
			return errExpired
		}
		err := attempt(part)
		if err == nil {
			doneCount += len(part)
		}
		return err
	}
	err = errs.IsolateRowErrors(items, attemptBeforeDeadline, func(item T, rowErr *errs.RowError) {
		doneCount++
		onFailure(item, rowErr)
	})
	if errors.Is(err, errExpired) {
		return items[doneCount:], nil
	}
	return nil, err
}

var errExpired = errors.New("the batch's deadline has expired")
