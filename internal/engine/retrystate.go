package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"

	"onesource/internal/errs"
	"onesource/internal/retry"
)

const (
	initialRetryBackoff = 60 * time.Millisecond
	maxRetryBackoff     = 2 * time.Second
	// retryTimeout is how long a command waits for a transient failure to end.
	retryTimeout = 30 * time.Second
	// maxPermanentAttempts is how often a command lets an error that needs an operator recur.
	maxPermanentAttempts = 5
	saveErrorTimeout     = 5 * time.Second
)

// RetryState holds the last error and the backoff of an operation that is retried indefinitely.
type RetryState struct {
	subject string
	// saveError stores the last error for status, or clears it if message is empty. It may be nil.
	saveError func(ctx context.Context, message string) error
	// savedMessage is the stored error. Only the goroutine that runs the operation uses it and isSaveFailing.
	savedMessage  string
	isSaveFailing bool

	mutex        sync.Mutex
	backoff      backoff.BackOff
	lastError    error
	failingSince time.Time
	attemptCount int
	// message is the first of the failures that lastError repeats.
	message string
}

// NewRetryState returns the state of an operation that has not failed. subject names it in logs and errors.
func NewRetryState(subject string) *RetryState {
	return &RetryState{subject: subject, backoff: retry.NewBackoff(initialRetryBackoff, maxRetryBackoff)}
}

// BackOff records a failure, and waits until the next attempt is due. It logs a repeated error only once.
func (s *RetryState) BackOff(ctx context.Context, err error) error {
	delay := s.recordFailure(ctx, err)
	s.saveMessage(ctx)
	return retry.Sleep(ctx, delay)
}

func (s *RetryState) recordFailure(ctx context.Context, err error) (delay time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lastError == nil {
		s.failingSince = time.Now()
	}
	s.attemptCount++
	delay = s.backoff.NextBackOff()
	if !errs.IsSameFailure(s.lastError, err) {
		slog.WarnContext(ctx, "operation failed; retrying",
			"subject", s.subject, "attempt", s.attemptCount, "backoff", delay, "error", err)
		s.message = err.Error()
	}
	s.lastError = err
	return delay
}

// RecordSuccess clears the last error and resets the backoff.
func (s *RetryState) RecordSuccess() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lastError != nil {
		slog.Info("recovered", "subject", s.subject, "failed_attempts", s.attemptCount)
	}
	s.lastError = nil
	s.attemptCount = 0
	s.message = ""
	s.backoff.Reset()
}

// saveMessage makes the stored error equal to the last one. If it fails, the next call tries again.
// It does not hold mutex meanwhile, as the monitor must not wait for the database.
func (s *RetryState) saveMessage(ctx context.Context) {
	s.mutex.Lock()
	message := s.message
	s.mutex.Unlock()
	if s.saveError == nil || (message == s.savedMessage && !s.isSaveFailing) {
		return
	}
	saveCtx, cancel := context.WithTimeout(ctx, saveErrorTimeout)
	defer cancel()
	err := s.saveError(saveCtx, message)
	if err != nil && !s.isSaveFailing && ctx.Err() == nil {
		slog.Warn("could not store the last error for status; retrying", "subject", s.subject, "error", err)
	}
	s.savedMessage = message
	s.isSaveFailing = err != nil
}

// saveSuccess is RecordSuccess for an operation whose error is stored.
func (s *RetryState) saveSuccess(ctx context.Context) {
	s.RecordSuccess()
	s.saveMessage(ctx)
}

func (s *RetryState) getLastError() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.lastError
}

func (s *RetryState) isFailing() bool {
	return s.getLastError() != nil
}

// getPersistentError returns the last error once a command should stop waiting for recovery, and otherwise nil.
func (s *RetryState) getPersistentError() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lastError == nil {
		return nil
	}
	needsOperator := errs.Is[*errs.Problem](s.lastError) || errs.Is[*errs.RowError](s.lastError)
	hasTimedOut := time.Since(s.failingSince) > retryTimeout
	isAuthFailure := errs.Is[*errs.AuthError](s.lastError)
	if hasTimedOut || isAuthFailure || (needsOperator && s.attemptCount >= maxPermanentAttempts) {
		return fmt.Errorf("%s: %w", s.subject, s.lastError)
	}
	return nil
}

// retry repeats work until it succeeds, its error is fatal, or ctx ends.
func (s *RetryState) retry(ctx context.Context, work func() error) error {
	for {
		err := work()
		if err == nil || errs.IsFatal(err) || ctx.Err() != nil {
			return err
		}
		if err := s.BackOff(ctx, err); err != nil {
			return err
		}
	}
}
