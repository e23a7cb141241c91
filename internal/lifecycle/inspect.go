package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/rule"
	"onesource/internal/xslices"
)

// Inspection is how the job file differs from the applied definitions, what the job creates on servers, and what that
// requires of the application's schema migrations.
type Inspection struct {
	Edits   []plan.Edit
	Objects []CreatedObject
	Notes   []MigrationNote
}

// Inspect describes the job file's selected pipelines as far as it can. The error joins every problem and warning,
// including those that would only stop a cutover. It changes nothing.
func Inspect(ctx context.Context, scopes []*plan.Scope) (Inspection, error) {
	parts, findings := xslices.MapConcurrently(scopes, func(scope *plan.Scope) (Inspection, error) {
		return inspectScope(ctx, scope)
	})
	var total Inspection
	for _, part := range parts {
		total.Edits = append(total.Edits, part.Edits...)
		total.Objects = append(total.Objects, part.Objects...)
		total.Notes = append(total.Notes, part.Notes...)
	}
	return total, findings
}

func inspectScope(ctx context.Context, scope *plan.Scope) (Inspection, error) {
	if err := scope.CheckOwnServer(ctx); err != nil {
		return Inspection{}, err
	}
	edits, err := scope.ListEdits(ctx)
	if err != nil {
		return Inspection{}, err
	}
	inspection := Inspection{Edits: edits}
	graph, err := scope.BuildProposedGraph(ctx)
	if err != nil {
		return inspection, err
	}
	defer graph.Close()
	// The checks find the publications that exist, which are then not listed as created.
	findings := errors.Join(Check(ctx, graph, CheckCutover), scope.CheckAbsentConflicts(ctx, edits))
	if errs.DropWarnings(findings) == nil {
		findings = errors.Join(findings, listAdvice(ctx, graph))
	}
	inspection.Objects, err = ListCreatedObjects(ctx, graph)
	if err == nil {
		inspection.Notes, err = ListMigrationNotes(ctx, graph)
	}
	return inspection, errors.Join(err, findings)
}

// listAdvice returns the warnings that only check gives, as they read rows or concern the job's design.
// It skips what it cannot find out, as for a role that may create no temporary table.
func listAdvice(ctx context.Context, graph *plan.Graph) error {
	// A sample is matched with whole masters.
	const timeout = 10 * time.Second
	sampleCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var findings []error
	for _, pipeline := range graph.ListSelected() {
		if pipeline.Rule == nil {
			continue
		}
		findings = append(findings, rule.CheckCoverage(sampleCtx, pipeline.Rule))
		if pipeline.Postgres.Rule != nil && pipeline.State.Definition.Table.OnWrite != config.OnWriteCorrect {
			findings = append(findings, pipeline.Postgres.Rule.SuggestWriteTrigger(ctx))
		}
	}
	var warnings []error
	for _, finding := range errs.Flatten(errors.Join(findings...)) {
		if errs.DropWarnings(finding) == nil {
			warnings = append(warnings, finding)
		} else {
			slog.Info("could not sample the matches of a table", "db", graph.Scope.Name, "error", finding)
		}
	}
	return errors.Join(warnings...)
}
