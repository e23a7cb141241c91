package cutover

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/engine"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/verify"
)

// ErrBlocked is wrapped by each refusal that is due to differences or rejected rows.
var ErrBlocked = errors.New("blocked by differences or rejected rows")

const rejectedRowsHint = "List them with onesource rejected. " +
	"Fix them, or pass --accept-rejected to leave them as they are."

// newBlockedError starts the message with the command, as in "cutover blocked: ".
func (o *operation) newBlockedError(db, hint, format string, args ...any) error {
	problem := errs.NewProblem(db, hint, format, args...)
	problem.Message = string(o.command) + " blocked: " + problem.Message
	problem.Err = ErrBlocked
	return problem
}

// listCheckedTables returns the selected tables, unless one is stopped or its saved state refuses the command.
func (o *operation) listCheckedTables(graph *plan.Graph) ([]*plan.Pipeline, error) {
	pipelines, err := listSelectedTables(graph)
	if err != nil {
		return nil, err
	}
	for _, pipeline := range pipelines {
		if err := o.command.checkPhase(o.scope.Name, pipeline); err != nil {
			return nil, err
		}
		if err := o.checkHistoryLoss(pipeline); err != nil {
			return nil, err
		}
	}
	return pipelines, nil
}

// checkHistoryLoss blocks a rollback that could not restore every replaced value.
func (o *operation) checkHistoryLoss(pipeline *plan.Pipeline) error {
	startsRollback := o.command == commandRollback && o.command.findTransition(pipeline).action == actionRun
	if !startsRollback || pipeline.State.HistoryLoss == "" || o.options.AcceptRejected {
		return nil
	}
	return o.newBlockedError(o.scope.Name,
		"The original values are in onesource history. Pass --accept-rejected to continue without them.",
		"%s after the cutover, so the values replaced before that match no rows", pipeline.State.HistoryLoss)
}

// checkHolds refuses a cutover while a master change is held, as a mirror that no live table reads has its values.
func (o *operation) checkHolds(ctx context.Context, runner *engine.Runner) error {
	if o.command != commandCutover {
		return nil
	}
	return runner.CheckNoHolds(ctx, string(o.command))
}

// checkSwaps joins the problems that prevent a swap of any of the pipelines.
func (o *operation) checkSwaps(ctx context.Context, pipelines []*plan.Pipeline) error {
	var failures []error
	for _, pipeline := range filterShadowed(pipelines) {
		failures = append(failures, o.checkSwap(ctx, pipeline))
	}
	return errors.Join(failures...)
}

func (o *operation) checkSwap(ctx context.Context, pipeline *plan.Pipeline) error {
	err := pgswap.CheckSwap(ctx, o.scope.Postgres, pipeline.NewSwapPair(), pipeline.Rule.ListOwnedColumns())
	return errs.DropWarnings(err)
}

// verifyTables blocks the command for differences and rejected rows. It writes to no table of the application.
func (o *operation) verifyTables(ctx context.Context, runner *engine.Runner, pipelines []*plan.Pipeline) error {
	const maxSamples = 10
	var blockers []error
	o.result.Verified = o.result.Verified[:0]
	for _, target := range o.listTargetsToVerify(runner.Graph, pipelines) {
		// The verify command skips the old table, so only a rollback can repair it.
		options := verify.Options{MaxSamples: maxSamples, Repair: target.Capabilities.IsRollbackOnly}
		result, err := verify.CheckTarget(ctx, runner, target, options)
		if err != nil {
			return err
		}
		o.result.Verified = append(o.result.Verified, result)
		blockers = append(blockers, o.checkVerification(target, result))
	}
	if err := errors.Join(blockers...); err != nil {
		return err
	}
	return o.checkInPlaceRows(ctx, pipelines)
}

// listTargetsToVerify leaves out staging tables and indexes, so that one that is down blocks no cutover.
func (o *operation) listTargetsToVerify(graph *plan.Graph, pipelines []*plan.Pipeline) []*plan.Target {
	if o.command == commandRollback {
		return listShadowTargets(filterShadowed(pipelines))
	}
	targets, _ := graph.ListTargets(pipelines...) // listCheckedTables has returned any error
	return slices.DeleteFunc(targets, func(t *plan.Target) bool { return !t.Capabilities.CommitsWithState })
}

func (o *operation) checkVerification(target *plan.Target, result verify.Result) error {
	rejectedCount := result.RejectedCount + result.AcknowledgedCount
	switch {
	case result.DifferenceCount > 0:
		return o.newBlockedError("", "Run onesource verify --repair.",
			"%s has %d rows that differ", target, result.DifferenceCount)
	case result.MissingCount > 0 && !target.Capabilities.IsMirror:
		return o.newBlockedError("",
			"List them with onesource rejected, and fix them. No flag overrides this, as they would be lost.",
			"%d rows cannot be inserted into %s with corrected or original values", result.MissingCount, target)
	case rejectedCount > 0 && !o.options.AcceptRejected:
		return o.newBlockedError("", rejectedRowsHint, "%s has %d rejected rows", target, rejectedCount)
	default:
		return nil
	}
}

// checkInPlaceRows counts the rows that an in_place cutover would reject. No target lists them before it.
func (o *operation) checkInPlaceRows(ctx context.Context, pipelines []*plan.Pipeline) error {
	if o.command != commandCutover || o.options.AcceptRejected {
		return nil
	}
	for _, pipeline := range filterInPlace(pipelines) {
		rejectedCount, err := pipeline.Rule.CountRejected(ctx)
		if err != nil {
			return err
		}
		if rejectedCount > 0 {
			return o.newBlockedError(o.scope.Name, rejectedRowsHint,
				"%d rows of %s cannot be corrected", rejectedCount, pipeline.State.Names.Table)
		}
	}
	return nil
}
