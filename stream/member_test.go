package stream

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"onesource/internal/errs"
)

func TestRetryStartup_RetriesOutageAndLogsItOnce(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	synctest.Test(t, func(t *testing.T) {
		attemptCount := 0
		err := retryStartup(t.Context(), "erp", func() error {
			attemptCount++
			if attemptCount < 20 {
				return errs.MarkRefused(&errs.UnreachableError{DB: "erp", Err: errors.New("connection refused")})
			}
			return nil
		})
		assert.NoError(t, err)
		assert.Equal(t, 20, attemptCount)
	})
	assert.Equal(t, 1, strings.Count(log.String(), "startup failed; retrying"))
}

func TestRetryStartup_StopsAtErrorThatNeedsOperator(t *testing.T) {
	for _, expected := range []error{&errs.Problem{}, &errs.AuthError{}, errs.ErrDifferencesFound} {
		attemptCount := 0
		err := retryStartup(t.Context(), "erp", func() error {
			attemptCount++
			return errs.MarkFailed(expected)
		})
		assert.ErrorIs(t, err, expected)
		assert.Equal(t, 1, attemptCount)
	}
}

func TestRetryStartup_StopsWhenContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.ErrorIs(t, retryStartup(ctx, "erp", func() error { return assert.AnError }), context.DeadlineExceeded)
	})
}
