package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"onesource/backfill"
	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/verify"
)

const repairHint = "see them with onesource verify, and repair them with --repair"

// resumePreflight is for a job that has been applied: a server that is down must not delay the streams of the others.
var resumePreflight = lifecycle.PreflightOptions{Level: lifecycle.CheckStreaming, ToleratesOutages: true}

// prepareScope does what must precede streaming. It is idempotent.
func prepareScope(ctx context.Context, scope *plan.Scope, options Options) error {
	// An earlier attempt may have been refused until a rebind.
	if _, err := scope.LoadBindings(ctx); err != nil {
		return err
	}
	unappliedErr := scope.RequireApplied(ctx)
	if !options.BackfillFirst {
		if unappliedErr != nil {
			return unappliedErr
		}
		return lifecycle.RunPreflight(ctx, scope, resumePreflight)
	}
	var err error
	if unappliedErr != nil {
		err = startBackfill(ctx, scope, options)
	} else {
		err = resumeBackfill(ctx, scope, options)
	}
	if err != nil {
		return err
	}
	results, err := verify.Run(ctx, scope, verify.Options{})
	return evaluateVerification(scope, options, results, err)
}

// startBackfill is for a job file that is new or edited.
func startBackfill(ctx context.Context, scope *plan.Scope, options Options) error {
	approval := backfill.AcceptedEdits{AcceptChanges: options.AcceptChanges}
	job, err := backfill.Prepare(ctx, []*plan.Scope{scope}, backfill.Options{AcceptedEdits: approval})
	if err != nil {
		return err
	}
	_, err = job.Run(ctx)
	return err
}

// resumeBackfill is for a job file that has been applied. A service then streams despite the failure of one target.
func resumeBackfill(ctx context.Context, scope *plan.Scope, options Options) error {
	if err := lifecycle.RunPreflight(ctx, scope, resumePreflight); err != nil {
		return err
	}
	_, err := backfill.Run(ctx, scope, backfill.Options{})
	if !options.UntilCaughtUp && isTargetFailure(err) {
		slog.Warn("could not backfill every target", "db", scope.Name, "error", err)
		return nil
	}
	return backfill.ClassifyError(err)
}

// isTargetFailure excludes a transient error of an index, after which startup is retried and resumes the backfill.
func isTargetFailure(err error) bool {
	isIndexProblem := errs.Is[*errs.Problem](err) && backfill.IsIndexError(err)
	return isIndexProblem || errs.Is[*errs.UnreachableError](err) || errors.Is(err, backfill.ErrRebuildRefused)
}

// evaluateVerification logs results, and returns an error if streaming must not follow.
// Differences never stop a service, because more rows would then differ.
func evaluateVerification(scope *plan.Scope, options Options, results []verify.Result, verifyErr error) error {
	var unexplainedCount int64
	for _, result := range results {
		if result.DifferenceCount == 0 {
			continue
		}
		hint := repairHint
		if hasProcessor(scope.Job, result.Target) {
			hint = "apply new processor code to all rows with onesource backfill --rebuild; otherwise " + hint
		} else {
			unexplainedCount += result.DifferenceCount
		}
		slog.Warn("verification found differences",
			"target", result.Target, "differences", result.DifferenceCount, "hint", hint)
	}
	if unexplainedCount > 0 && options.UntilCaughtUp {
		const format = "%s: %d rows differ; %s: %w"
		return fmt.Errorf(format, scope.Name, unexplainedCount, repairHint, errs.ErrDifferencesFound)
	}
	if verifyErr != nil {
		if !errs.Is[*errs.UnreachableError](verifyErr) && !backfill.IsIndexError(verifyErr) {
			return errs.MarkFailed(verifyErr)
		}
		slog.Warn("could not verify every target", "db", scope.Name, "error", verifyErr)
	}
	total := verify.SumResults(results)
	slog.Info("verified", "db", scope.Name, "targets", len(results),
		"differences", total.DifferenceCount, "rejected", total.RejectedCount)
	return nil
}

func hasProcessor(job *config.Job, targetName string) bool {
	return slices.ContainsFunc(job.Documents, func(definition config.Document) bool {
		return len(definition.Processor) > 0 && definition.Index.DB+"."+definition.Index.Name == targetName
	})
}
