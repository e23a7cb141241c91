// Package retry provides cancellable sleeping, polling and retrying with exponential backoff.
package retry

import (
	"context"
	"time"

	"onesource/internal/errs"
)

const (
	initialPollInterval = time.Millisecond
	maxRetryInterval    = time.Second
)

// Sleep waits for duration. If ctx is cancelled first, it returns the cancellation cause.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Poll calls isDone at least once, and until it returns true or an error. The interval doubles from 1 ms up to
// maxInterval. Errors are returned unwrapped, and an error of isDone takes precedence over cancellation.
func Poll(ctx context.Context, maxInterval time.Duration, isDone func() (bool, error)) error {
	intervals := NewBackoff(initialPollInterval, maxInterval)
	for {
		done, err := isDone()
		if done || err != nil {
			return err
		}
		if err := Sleep(ctx, intervals.NextBackOff()); err != nil {
			return err
		}
	}
}

// UntilTimeout retries operation while it fails with a transient error. It returns the result of the first attempt
// that ends after timeout, and never interrupts an attempt.
func UntilTimeout(ctx context.Context, timeout time.Duration, operation func() error) error {
	deadline := time.Now().Add(timeout)
	return Poll(ctx, maxRetryInterval, func() (bool, error) {
		err := operation()
		if errs.IsTransient(err) && time.Now().Before(deadline) {
			return false, nil
		}
		return true, err
	})
}
