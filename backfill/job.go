package backfill

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

// Job is the backfill of several database scopes, which no preflight check has refused.
type Job struct {
	// Edits holds how the job file differed from the applied definitions when it was checked.
	Edits []plan.Edit

	scopes  []*plan.Scope
	options Options
	// outages is indexed like scopes. An element is set if a server that the scope needs has failed.
	outages []error
}

// Prepare runs the preflight checks of every scope, reviews its edits and then, unless options.Rebuild is set, calls
// ApplyMappingEdits. A problem in any scope refuses the whole job. A server that is down fails only the scopes that
// need it, in Job.Run. With an error, the job is valid only for its Edits.
func Prepare(ctx context.Context, scopes []*plan.Scope, options Options) (*Job, error) {
	job := &Job{scopes: scopes, options: options, outages: make([]error, len(scopes))}
	edits, preflightErr := xslices.MapConcurrently(scopes, func(scope *plan.Scope) ([]plan.Edit, error) {
		edits, err := checkScope(ctx, scope, options.AcceptedEdits)
		job.outages[slices.Index(scopes, scope)] = err
		return edits, err
	})
	job.Edits = slices.Concat(edits...)
	if refusesJob(job.outages) {
		return job, preflightErr
	}
	for _, edit := range job.Edits {
		if edit.LiveChanges != nil && edit.LiveChanges.RowCount == 0 {
			job.options.HarmlessEdits = append(job.options.HarmlessEdits, edit.Hash())
		}
	}
	for i, scope := range scopes {
		if job.outages[i] != nil || options.Rebuild {
			continue
		}
		err := ApplyMappingEdits(ctx, scope)
		if errs.Is[*errs.Problem](err) {
			return job, errs.MarkRefused(err)
		}
		job.outages[i] = err
	}
	return job, nil
}

func checkScope(ctx context.Context, scope *plan.Scope, accepted AcceptedEdits) ([]plan.Edit, error) {
	preflight := lifecycle.PreflightOptions{Level: lifecycle.CheckCutover}
	if err := lifecycle.RunPreflight(ctx, scope, preflight); err != nil {
		return nil, err
	}
	edits, err := accepted.reviewEdits(ctx, scope)
	return edits, errs.MarkRefused(err)
}

// refusesJob reports whether any scope has a problem or an authentication failure, or no scope can run.
func refusesJob(preflightErrs []error) bool {
	joined := errors.Join(preflightErrs...)
	return errs.Is[*errs.Problem](joined) || errs.Is[*errs.AuthError](joined) || !slices.Contains(preflightErrs, nil)
}

// Run backfills the scopes concurrently. Its error has been through ClassifyError.
func (j *Job) Run(ctx context.Context) ([]Result, error) {
	results, err := xslices.MapConcurrently(j.scopes, func(scope *plan.Scope) ([]Result, error) {
		if err := j.outages[slices.Index(j.scopes, scope)]; err != nil {
			return nil, err
		}
		return Run(ctx, scope, j.options)
	})
	return slices.Concat(results...), ClassifyError(err)
}

// ClassifyError adds errs.ErrDifferencesFound to an error of Run that joins only refused rebuilds.
// It marks any other as an errs.FailedError, unless every scope that failed was refused for a Problem.
func ClassifyError(err error) error {
	isNoRefusal := func(err error) bool { return !errs.Is[*errs.RefusedError](err) || !errs.Is[*errs.Problem](err) }
	if !slices.ContainsFunc(errs.Flatten(err), isNoRefusal) {
		return err
	}
	isFailure := func(err error) bool { return !errors.Is(err, ErrRebuildRefused) }
	if slices.ContainsFunc(errs.Flatten(err), isFailure) {
		return errs.MarkFailed(err)
	}
	return errors.Join(err, errs.ErrDifferencesFound)
}
