// Package stream is the long-running service: it applies changes and runs commands until it is stopped, and does
// periodic maintenance. It also has the commands that control it: pause, resume and teardown.
package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"onesource/backfill"
	"onesource/cutover"
	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/xslices"
	"onesource/verify"
)

// Options configures Serve.
type Options struct {
	// BackfillFirst applies the job file, backfills and verifies before streaming.
	// Without it, the job file must have been applied already.
	BackfillFirst bool
	// AcceptChanges lets that backfill apply an edit that changes values in a live table.
	AcceptChanges bool
	// UntilCaughtUp returns once the targets have caught up. The fields below are then ignored.
	UntilCaughtUp bool
	// ListenAddress is where metrics and health checks are served. It may be empty.
	ListenAddress string
	// MaxLag is the lag above which a database is not ready. Zero means status.DefaultMaxLag.
	MaxLag time.Duration
	// VerifyInterval is zero for no scheduled verification.
	VerifyInterval time.Duration
	// Reloads asks for the job file to be read again. Only selects from it, as --only does.
	Reloads notify.Signal
	Only    []string
}

var catchUpCommand = engine.Command[struct{}, struct{}]{Name: "stream --until-caught-up", Run: catchUp}

// handlers holds every command that the service runs on request.
var handlers = slices.Concat(cutover.Commands,
	[]engine.Handler{backfill.Command, verify.Command, catchUpCommand, teardownCommand, migrateCommand})

// Serve prepares and streams each of scopes independently, until ctx ends. There must be at least one.
// A failure stops only the pipelines that depend on it. Serve returns an error once none is left that could run.
func Serve(ctx context.Context, scopes []*plan.Scope, options Options) error {
	if !options.UntilCaughtUp {
		return runService(ctx, scopes, options)
	}
	_, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) (struct{}, error) {
		if err := prepareScope(ctx, scope, options); err != nil {
			return struct{}{}, err
		}
		_, err := catchUpCommand.Execute(ctx, scope, struct{}{})
		return struct{}{}, errs.MarkFailed(err)
	})
	return err
}

// catchUp returns once every change that was committed before the call is in every selected target.
func catchUp(ctx context.Context, leader *engine.Leader, _ struct{}) (struct{}, error) {
	err := leader.WithRunner(ctx, func(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
		runner.Start()
		targets, pipelineErr := runner.ListTargets(runner.Graph.ListAwaited()...)
		if err := runner.RetryRejectedRows(ctx, targets...); err != nil {
			return engine.Done, err
		}
		if err := runner.Converge(ctx, targets); err != nil {
			return engine.Done, errors.Join(pipelineErr, err)
		}
		return engine.Done, errors.Join(pipelineErr, maintainOnce(ctx, runner))
	})
	return struct{}{}, err
}
