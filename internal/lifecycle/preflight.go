package lifecycle

import (
	"context"
	"errors"
	"log/slog"

	"onesource/internal/errs"
	"onesource/internal/plan"
)

// PreflightOptions says which findings refuse a command.
type PreflightOptions struct {
	Level CheckLevel
	// ToleratesOutages turns the failure of a server into a warning, so that work that does not need it continues.
	ToleratesOutages bool
	// IgnoredDB, unless it is empty, names a database whose problems and login failures are only warnings.
	IgnoredDB string
}

// RunPreflight calls UnblockWriters, and then RunChecks.
func RunPreflight(ctx context.Context, scope *plan.Scope, options PreflightOptions) error {
	// The checks report a server that fails here.
	if err := UnblockWriters(ctx, scope); err != nil {
		slog.Debug("could not inspect the job's publications", "db", scope.Name, "error", err)
	}
	return RunChecks(ctx, scope, options)
}

// RunChecks returns an errs.RefusedError if the job file's selected pipelines fail their checks, and otherwise logs
// the warnings. It changes nothing.
func RunChecks(ctx context.Context, scope *plan.Scope, options PreflightOptions) error {
	findings := checkProposedGraph(ctx, scope, options.Level)
	if err := options.filterBlocking(findings); err != nil {
		return errs.MarkRefused(err)
	}
	for _, warning := range errs.ListProblems(findings) {
		slog.Warn("preflight warning", "db", scope.Name, "error", warning.Error())
	}
	return nil
}

func checkProposedGraph(ctx context.Context, scope *plan.Scope, level CheckLevel) error {
	if err := scope.CheckOwnServer(ctx); err != nil {
		return err
	}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return err
	}
	defer graph.Close()
	return Check(ctx, graph, level)
}

// filterBlocking returns those of the joined findings that refuse the command.
func (o PreflightOptions) filterBlocking(findings error) error {
	var blocking []error
	for _, err := range errs.Flatten(errs.DropWarnings(findings)) {
		if o.isIgnored(err) {
			continue
		}
		isOutage := !errs.Is[*errs.Problem](err) && !errs.Is[*errs.AuthError](err)
		if !isOutage || !o.ToleratesOutages {
			blocking = append(blocking, err)
		}
	}
	return errors.Join(blocking...)
}

func (o PreflightOptions) isIgnored(finding error) bool {
	if authErr, ok := errors.AsType[*errs.AuthError](finding); ok {
		return authErr.DB == o.IgnoredDB
	}
	problem, ok := errors.AsType[*errs.Problem](finding)
	return ok && o.IgnoredDB != "" && problem.DB == o.IgnoredDB
}
