package verify

import (
	"context"
	"log/slog"
	"time"

	"onesource/internal/engine"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

// maxSchedulePollInterval limits how late a scheduled verification starts.
const maxSchedulePollInterval = time.Minute

// NewSchedule returns a background task for the stream, which verifies each target whose last verification is older
// than interval. That time is stored, so a restart neither repeats nor postpones a verification.
// It returns nil unless interval is positive.
func NewSchedule(interval time.Duration) func(context.Context, *engine.Runner) {
	if interval <= 0 {
		return nil
	}
	return func(ctx context.Context, runner *engine.Runner) {
		targets, _ := runner.ListTargets(runner.Graph.ListServed()...) // the runner logs stopped pipelines
		// The graph's own times are stale, if a command has used the runner since it was built.
		stored, err := runner.Store.ListTargets(ctx)
		if err != nil {
			slog.Warn("could not read when the targets were last verified", "db", runner.Scope.Name, "error", err)
			stored = runner.Graph.StoredTargets
		}
		runSchedule(ctx, interval, targets, stored, func(t *plan.Target) (Result, error) {
			return CheckTarget(ctx, runner, t, Options{})
		})
	}
}

// runSchedule returns when ctx ends. A failed verification is not retried before the next interval.
func runSchedule(
	ctx context.Context, interval time.Duration, targets []*plan.Target, stored []state.Target,
	check func(*plan.Target) (Result, error),
) {
	checkedAt := map[string]time.Time{}
	for _, target := range stored {
		checkedAt[target.ID] = time.UnixMicro(target.VerifiedAt)
	}
	for retry.Sleep(ctx, min(interval, maxSchedulePollInterval)) == nil {
		for _, t := range targets {
			if t.Capabilities.IsRollbackOnly || time.Since(checkedAt[t.ID]) < interval {
				continue
			}
			result, err := check(t)
			checkedAt[t.ID] = time.Now()
			switch {
			case ctx.Err() != nil:
				return
			case err != nil:
				slog.Warn("scheduled verification failed", "target", t.String(), "error", err)
			case result.DifferenceCount > 0:
				slog.Error("verification found differences", "target", t.String(),
					"differences", result.DifferenceCount, "hint", "run onesource verify --repair")
			}
		}
	}
}
