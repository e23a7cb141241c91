package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
)

// AbsentSelection says which stored pipelines a teardown removes although the job file lacks them.
type AbsentSelection struct {
	// NamedTables holds the tables that --only gives as DB.TABLE.
	NamedTables config.Selection
	// OnlyAbsent keeps the pipelines that the job file has.
	OnlyAbsent bool
}

// ResolveTeardownSelection is Job.Select for a teardown, in which DB.TABLE may also name a stored pipeline that the
// job file lacks. namedTables is the part of selection that only gives in that form. It changes nothing.
func ResolveTeardownSelection(
	ctx context.Context, runtime *plan.Runtime, job *config.Job, only []string,
) (selection, namedTables config.Selection, err error) {
	candidates, err := job.Select(nil)
	if err != nil || len(only) == 0 {
		return candidates, nil, err
	}
	tableNames := slices.DeleteFunc(slices.Clone(only), func(name string) bool { return job.Databases[name] != nil })
	for _, db := range slices.Sorted(maps.Keys(job.Databases)) {
		refs, err := listStoredCandidates(ctx, runtime, job, db, tableNames)
		if err != nil {
			return nil, nil, err
		}
		candidates = append(candidates, refs...)
	}
	selection, err = candidates.Select(only)
	if err != nil {
		return nil, nil, errs.MarkRefused(err)
	}
	namedTables, err = candidates.Select(tableNames)
	return selection, namedTables, errs.MarkRefused(err)
}

// listStoredCandidates reads the state in db only if one of tableNames starts with its name.
func listStoredCandidates(
	ctx context.Context, runtime *plan.Runtime, job *config.Job, db string, tableNames []string,
) (config.Selection, error) {
	var named config.Selection
	for _, name := range tableNames {
		if table, isInDatabase := strings.CutPrefix(name, db+"."); isInDatabase {
			named = append(named, config.TableRef{DB: db, Table: table})
		}
	}
	if len(named) == 0 {
		return nil, nil
	}
	refs, hasState, err := runtime.ReadStoredRefs(ctx, job, db)
	// A teardown that was interrupted after it deleted the last pipeline has yet to drop the slots and the state.
	isListed := func(table config.Table) bool { return table.DB == db }
	isDocumentListed := func(document config.Document) bool { return document.DB == db }
	hasListed := slices.ContainsFunc(job.Tables, isListed) || slices.ContainsFunc(job.Documents, isDocumentListed)
	if hasState && len(refs) == 0 && !hasListed {
		return named, err
	}
	return refs, err
}

// SelectPipelines returns the stored pipelines that a teardown removes. It refuses if the job file lacks a database
// whose slot would then have to be dropped.
func (a AbsentSelection) SelectPipelines(scope *plan.Scope, stored plan.StoredState) ([]state.Pipeline, error) {
	var selected []state.Pipeline
	var usedDatabases []string
	for _, pipeline := range stored.Pipelines {
		isSelected := slices.Contains(a.NamedTables, pipeline.Definition.Ref())
		if definition, isConfigured := stored.FindConfigured(pipeline.ID); isConfigured {
			isSelected = scope.IsSelected(definition) && !a.OnlyAbsent
		}
		if isSelected {
			selected = append(selected, pipeline)
		} else {
			usedDatabases = append(usedDatabases, plan.ListDatabases(pipeline.Definition)...)
		}
	}
	var problems []error
	for _, pipeline := range selected {
		for _, db := range plan.ListDatabases(pipeline.Definition) {
			if scope.Job.Databases[db] == nil && !slices.Contains(usedDatabases, db) {
				const hint = "Put it back under databases, so that teardown can drop its slot and publication."
				const format = "pipeline %s reads this database, but the job file does not have it"
				problems = append(problems, errs.NewProblem(db, hint, format, pipeline.Definition.Ref()))
			}
		}
	}
	return selected, errors.Join(problems...)
}
