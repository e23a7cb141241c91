package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

// loadScopes reads the job file, and returns the database scopes that --only selects. There is at least one.
func (a *app) loadScopes() ([]*plan.Scope, error) {
	job, err := a.loadJob()
	if err != nil {
		return nil, err
	}
	selection, err := job.Select(a.only)
	if err != nil {
		return nil, errs.MarkRefused(err)
	}
	return a.runtime.NewScopes(job, selection)
}

func (a *app) loadJob() (*config.Job, error) {
	job, err := config.Load(a.configPath)
	if err != nil {
		return nil, errs.MarkRefused(err)
	}
	a.runtime.Processors.Dir = job.Dir()
	return job, nil
}

// loadAllScopes is loadScopes for a command that covers stored pipelines that the job file lacks. Without --only,
// it adds the databases that have only such pipelines.
func (a *app) loadAllScopes(ctx context.Context) ([]*plan.Scope, error) {
	scopes, err := a.loadScopes()
	if err != nil || a.only != nil {
		return scopes, err
	}
	return plan.AddAbsentScopes(ctx, scopes)
}

// addAllFlag adds --all to a command that must not change several tables by default.
func (a *app) addAllFlag(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.all, "all", false, "select every table of the job")
	return command
}

// requireExplicitSelection refuses a command that could change several tables, unless it has --only or --all.
func (a *app) requireExplicitSelection(tableCount int) error {
	if tableCount > 1 && !a.all && a.only == nil {
		return errs.MarkRefused(errors.New("the job has several tables; select with --only DB[.TABLE], or pass --all"))
	}
	return nil
}

// loadTableScopes is loadScopes for a command that has --all and ignores document pipelines.
func (a *app) loadTableScopes() ([]*plan.Scope, error) {
	scopes, err := a.loadScopes()
	if err != nil {
		return nil, err
	}
	if err := a.requireExplicitSelection(len(scopes[0].Job.Tables)); err != nil {
		return nil, err
	}
	var tableScopes []*plan.Scope
	for _, scope := range scopes {
		if selectsTable(scope) {
			scope.TablesOnly = true
			tableScopes = append(tableScopes, scope)
		}
	}
	if len(tableScopes) == 0 {
		const message = "this command applies to tables, and none is selected; documents need only backfill and stream"
		return nil, errs.MarkRefused(errors.New(message))
	}
	return tableScopes, nil
}

func selectsTable(scope *plan.Scope) bool {
	return slices.ContainsFunc(scope.Job.Tables, func(table config.Table) bool {
		ref := config.TableRef{DB: table.DB, Table: table.Table}
		return table.DB == scope.Name && slices.Contains(scope.Selection, ref)
	})
}

// mapAppliedScopes calls work for all scopes concurrently, so that one that is slow or down delays no other.
// It refuses each scope whose selected pipelines differ from what backfill has applied.
func mapAppliedScopes[T any](
	ctx context.Context, scopes []*plan.Scope, work func(*plan.Scope) (T, error),
) ([]T, error) {
	return xslices.MapConcurrently(scopes, func(scope *plan.Scope) (result T, err error) {
		if err := scope.RequireApplied(ctx); err != nil {
			return result, err
		}
		return work(scope)
	})
}
