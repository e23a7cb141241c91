package cutover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/verify"
)

// maxStaleAttempts bounds the attempts that pause the application and then find their script stale.
const maxStaleAttempts = 8

var errDeadline = errors.New("the deadline has passed")

// operation is one cutover or rollback. Both are the same procedure, with the roles of the two tables reversed.
type operation struct {
	command command
	scope   *plan.Scope
	options Options
	budget  pgswap.PauseBudget
	result  Result
	// deadline is zero until the first verification has passed.
	deadline time.Time

	// addedIndexes is keyed by pipeline id.
	addedIndexes map[string][]string
	// syncedPipelineIDs holds the pipelines that may have a sync trigger.
	syncedPipelineIDs map[string]bool
	// pendingCount counts the tables whose phase was to change, and swappedCount those whose phase has changed.
	pendingCount int
	swappedCount int
	staleCount   int
}

func newOperation(command command, scope *plan.Scope, options Options) *operation {
	return &operation{
		command:           command,
		scope:             scope,
		options:           options,
		budget:            pgswap.PauseBudget{MaxPause: options.MaxPause},
		result:            Result{DB: scope.Name, Verified: []verify.Result{}},
		addedIndexes:      map[string][]string{},
		syncedPipelineIDs: map[string]bool{},
	}
}

// runSwap runs a cutover or a rollback.
func (c command) runSwap(ctx context.Context, leader *engine.Leader, options Options) (Result, error) {
	o := newOperation(c, leader.Scope, options)
	err := o.runAsLeader(ctx, leader)
	longestPause := o.budget.LongestPause.Round(100 * time.Microsecond)
	o.result.PauseMilliseconds = float64(longestPause) / float64(time.Millisecond)
	return o.result, o.explainFailure(err)
}

// explainFailure adds to err how many tables have changed phase.
func (o *operation) explainFailure(err error) error {
	switch {
	case err == nil:
		return nil
	case o.swappedCount > 0 && o.swappedCount < o.pendingCount:
		return errors.Join(err, fmt.Errorf("%s: %d of %d tables were swapped; run again for the others",
			o.scope.Name, o.swappedCount, o.pendingCount))
	case errors.Is(err, errDeadline):
		return fmt.Errorf("%w, and no table was swapped; run again, or raise --deadline", err)
	default:
		return err
	}
}

func (o *operation) runAsLeader(ctx context.Context, leader *engine.Leader) (err error) {
	defer func() {
		if err != nil {
			o.dropSwapObjects(ctx)
		}
	}()
	err = leader.WithRunner(ctx, o.runStep)
	if err == nil || o.deadline.IsZero() || ctx.Err() != nil {
		return err
	}
	// A new graph shows whether the swap committed just as the deadline passed.
	isCommitted := false
	readErr := leader.WithRunner(ctx, func(_ context.Context, runner *engine.Runner) (engine.Outcome, error) {
		pipelines, err := listSelectedTables(runner.Graph)
		isCommitted = len(o.command.filterPending(pipelines)) == 0
		return engine.Done, err
	})
	if readErr != nil || !isCommitted {
		return err
	}
	return leader.WithRunner(ctx, o.runStep)
}

// dropSwapObjects cleans up after a failure, even once ctx has ended, as no further worker may start to do so.
func (o *operation) dropSwapObjects(ctx context.Context) {
	const cleanupTimeout = 30 * time.Second
	if len(o.syncedPipelineIDs) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	droppedAll, err := lifecycle.DropSwapObjects(ctx, o.scope, slices.Sorted(maps.Keys(o.syncedPipelineIDs)))
	if !droppedAll {
		slog.WarnContext(ctx, "could not drop every sync trigger and mirror copy; the next stream or cutover does",
			"db", o.scope.Name, "error", err)
	}
}

// runStep changes the phase of the pending tables and returns Replan. Once none is pending, it completes the command.
func (o *operation) runStep(ctx context.Context, runner *engine.Runner) (engine.Outcome, error) {
	pipelines, err := o.listCheckedTables(runner.Graph)
	if err != nil {
		return engine.Done, err
	}
	pending := o.command.filterPending(pipelines)
	if len(pending) == 0 {
		return o.completeTables(ctx, runner, pipelines)
	}
	o.pendingCount = max(o.pendingCount, len(pending))
	groups, err := o.planGroups(ctx, pending)
	if err != nil {
		return engine.Done, err
	}
	runner.Start()
	// An interrupted swap may have left foreign keys NOT VALID, which this one would preserve.
	// Rows that violate one must not block a rollback.
	err = lifecycle.RunPostSwapStatements(ctx, runner.Graph)
	if err != nil && !errs.Is[*errs.Problem](err) {
		return engine.Done, err
	}
	if err := o.checkSwaps(ctx, pending); err != nil {
		return engine.Done, err
	}
	if err := o.checkHolds(ctx, runner); err != nil {
		return engine.Done, err
	}
	if err := o.verifyTables(ctx, runner, pending); err != nil {
		return engine.Done, err
	}
	if o.deadline.IsZero() {
		o.deadline = time.Now().Add(o.options.Deadline)
	}
	deadlineErr := fmt.Errorf("%s: %w after %v", o.scope.Name, errDeadline, o.options.Deadline)
	swapCtx, cancel := context.WithDeadlineCause(ctx, o.deadline, deadlineErr)
	defer cancel()
	err = o.swapAll(swapCtx, runner, pending, groups)
	return o.decideOutcome(swapCtx, err)
}

// decideOutcome returns Replan after a successful swap, and after a failure that another attempt may not repeat.
func (o *operation) decideOutcome(swapCtx context.Context, swapErr error) (engine.Outcome, error) {
	if swapErr == nil {
		return engine.Replan, nil
	}
	isStale := errors.Is(swapErr, pgswap.ErrStale)
	if isStale {
		o.staleCount++
	}
	if o.staleCount == maxStaleAttempts || errors.Is(swapErr, pgswap.ErrTooSlow) {
		return engine.Done, swapErr
	}
	// If the reply to COMMIT was lost, the next graph reads from the saved state whether the swap committed.
	if swapCtx.Err() == nil && (isStale || errs.IsTransient(swapErr)) {
		slog.WarnContext(swapCtx, "the swap failed; retrying",
			"db", o.scope.Name, "command", o.command, "error", swapErr)
		return engine.Replan, nil
	}
	cause := context.Cause(swapCtx)
	if cause != nil && !errors.Is(swapErr, cause) {
		return engine.Done, cause
	}
	return engine.Done, swapErr
}
