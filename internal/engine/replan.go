package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/state"
)

const (
	pauseCheckInterval   = 500 * time.Millisecond
	stoppedCheckInterval = 2 * time.Second
	bindingCheckInterval = 2 * time.Second
)

// monitorPauses confirms the pauses that the graph has, and returns errs.ErrReplan once the state has others.
func (r *Runner) monitorPauses(ctx context.Context) error {
	subject := "pauses of " + r.Scope.Name
	if err := NewRetryState(subject).retry(ctx, func() error { return r.confirmPauses(ctx) }); err != nil {
		return err
	}
	return monitorGraph(ctx, subject, pauseCheckInterval, r.hasCurrentPauses)
}

// confirmPauses relies on the previous runner having stopped.
func (r *Runner) confirmPauses(ctx context.Context) error {
	for _, pipeline := range r.Graph.Pipelines {
		if !pipeline.IsPaused {
			continue
		}
		slog.Info("pipeline is paused; its changes are queued", "pipeline", pipeline.String())
		if err := r.Store.MarkPauseApplied(ctx, pipeline.State.ID); err != nil {
			return err
		}
	}
	return nil
}

// hasCurrentPauses is also false if a pipeline was resumed and paused again, so that the new pause is confirmed.
func (r *Runner) hasCurrentPauses(ctx context.Context) (bool, error) {
	pauses, err := r.Store.ListPauses(ctx)
	if err != nil {
		return false, err
	}
	for _, pipeline := range r.Graph.Pipelines {
		index := slices.IndexFunc(pauses, func(pause state.Pause) bool { return pause.PipelineID == pipeline.State.ID })
		isPaused := index >= 0
		if isPaused != pipeline.IsPaused || (isPaused && !pauses[index].IsApplied) {
			return false, nil
		}
	}
	return true, nil
}

// monitorBindings returns errs.ErrReplan once a database has been rebound.
func (r *Runner) monitorBindings(ctx context.Context) error {
	isCurrent := func(ctx context.Context) (bool, error) { return lifecycle.PollBindings(ctx, r.Graph) }
	return monitorGraph(ctx, "bindings of "+r.Scope.Name, bindingCheckInterval, isCurrent)
}

// monitorStoppedPipelines returns errs.ErrReplan once a stopped pipeline could run again.
func (r *Runner) monitorStoppedPipelines(ctx context.Context) error {
	if r.Graph.IsHealthy() {
		return nil
	}
	return monitorGraph(ctx, "stopped pipelines of "+r.Scope.Name, stoppedCheckInterval, r.areStillStopped)
}

func (r *Runner) areStillStopped(ctx context.Context) (bool, error) {
	current, err := r.Scope.BuildServiceGraph(ctx, nil)
	if err != nil {
		return false, err
	}
	defer current.Close()
	for _, stopped := range r.Graph.Pipelines {
		isRunning := func(p *plan.Pipeline) bool { return p.State.ID == stopped.State.ID && p.Err == nil }
		if stopped.Err != nil && slices.ContainsFunc(current.Pipelines, isRunning) {
			return false, nil
		}
	}
	return true, nil
}

// monitorGraph calls isCurrent at each interval, and returns errs.ErrReplan once that is false.
func monitorGraph(
	ctx context.Context, subject string, interval time.Duration, isCurrent func(context.Context) (bool, error),
) error {
	retries := NewRetryState(subject)
	for {
		if err := retry.Sleep(ctx, interval); err != nil {
			return err
		}
		err := retries.retry(ctx, func() error {
			current, err := isCurrent(ctx)
			if err == nil && !current {
				return errs.ErrReplan
			}
			return err
		})
		if err != nil {
			return err
		}
		retries.RecordSuccess()
	}
}
