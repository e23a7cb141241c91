package lifecycle

import (
	"context"
	"errors"
	"slices"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// CheckLevel says which commands the checks are for.
type CheckLevel int

const (
	// CheckStreaming covers what the stream needs.
	CheckStreaming CheckLevel = iota
	// CheckCutover also covers what would stop a cutover.
	CheckCutover
)

// Check returns every problem and warning of the selected pipelines, joined. It changes nothing.
func Check(ctx context.Context, graph *plan.Graph, level CheckLevel) error {
	problems := []error{graph.Scope.Store.Check(ctx), checkDatabaseName(ctx, graph.Scope)}
	problems = append(problems, checkColumnClaims(ctx, graph), checkOriginalIndexes(ctx, graph))
	problems = append(problems, graph.Scope.CheckReplicas(ctx))
	for _, src := range graph.Sources {
		isElsewhere := func(table *schema.Table) bool { return table.DB != src.DB }
		tables := slices.DeleteFunc(slices.Clone(graph.SelectedTables), isElsewhere)
		if len(tables) > 0 {
			problems = append(problems, checkSource(ctx, graph, src, tables))
		}
	}
	for _, pipeline := range graph.ListSelected() {
		switch {
		case pipeline.Err != nil:
			problems = append(problems, pipeline.Err)
		case pipeline.Rule != nil:
			problems = append(problems, checkTable(ctx, graph.Scope, pipeline, level))
		default:
			documents := pipeline.Documents[0]
			problems = append(problems, documents.Check(ctx), documents.Root.CheckIndexes(ctx))
		}
	}
	return errors.Join(problems...)
}

func checkTable(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline, level CheckLevel) error {
	problems := []error{pipeline.Rule.Check(ctx)}
	if pipeline.Staging != nil {
		problems = append(problems, pipeline.Staging.Check(ctx))
	}
	if pipeline.Postgres.Rule != nil {
		problems = append(problems, checkPostgresTable(ctx, scope, pipeline, level))
	}
	return errors.Join(problems...)
}

func checkPostgresTable(ctx context.Context, scope *plan.Scope, pipeline *plan.Pipeline, level CheckLevel) error {
	rule := pipeline.Postgres.Rule
	var problems []error
	for _, err := range errs.Flatten(rule.CheckSearchPath(ctx)) {
		// A running stream must continue with its other tables.
		if problem, ok := errors.AsType[*errs.Problem](err); ok {
			problem.IsWarning = level == CheckStreaming
		}
		problems = append(problems, err)
	}
	if pipeline.State.Definition.Table.OnWrite == config.OnWriteCorrect {
		problems = append(problems, rule.CheckWriteTrigger(ctx))
	}
	if !hasNewTable(pipeline) {
		return errors.Join(problems...)
	}
	problems = append(problems, checkShadowColumns(ctx, pipeline))
	if level == CheckCutover {
		swapErr := pgswap.CheckSwap(ctx, scope.Postgres, pipeline.NewSwapPair(), rule.ListOwnedColumns())
		problems = append(problems, swapErr)
	}
	return errors.Join(problems...)
}

func checkShadowColumns(ctx context.Context, pipeline *plan.Pipeline) error {
	shadow := &pipeline.ShadowWriter.ShadowTable
	existing, err := shadow.FindTable(ctx)
	if err != nil || existing == nil {
		return err
	}
	_, _, err = shadow.DiffColumns(ctx)
	return err
}

// checkDatabaseName refuses a database whose state the job has stored under another name.
func checkDatabaseName(ctx context.Context, scope *plan.Scope) error {
	stored, err := scope.LoadState(ctx)
	if err != nil {
		return err
	}
	for _, pipeline := range stored.Pipelines {
		storedName := pipeline.Definition.Ref().DB
		if storedName != scope.Name {
			hint := "Call it " + storedName + " throughout the job file, " +
				"and write schema.table to tell its tables apart."
			return errs.NewProblem(scope.Name, hint, "the job knows this database as %s already", storedName)
		}
	}
	return nil
}

// UnblockWriters repairs each of the job's publications that makes the application's writes fail.
// It needs no lease, so it also runs in a command that the checks then refuse.
func UnblockWriters(ctx context.Context, scope *plan.Scope) error {
	if err := scope.EnsureBindings(ctx); err != nil {
		return err
	}
	instanceID, err := scope.Store.ReadInstanceID(ctx)
	if err != nil || instanceID == "" {
		return err
	}
	checkpoints, err := scope.Store.ListCheckpoints(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, checkpoint := range checkpoints {
		changes, err := scope.NewChangeSource(checkpoint.DB, instanceID)
		if publisher, ok := changes.(source.Publisher); ok {
			err = publisher.UnblockWriters(ctx)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
