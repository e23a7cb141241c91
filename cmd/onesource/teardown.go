package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/xslices"
	"onesource/stream"
)

func (a *app) newTeardownCommand() *cobra.Command {
	const short = "Drop replication slots, publications and state; never the table in use"
	const example = "  onesource teardown --all\n  onesource teardown --only erp.orders"
	var options lifecycle.TeardownOptions
	command := a.newCommand("teardown", short, example, func(ctx context.Context) error {
		return a.runTeardown(ctx, options)
	})
	command.Flags().BoolVar(&options.DropHistory, "drop-history", false, "also drop the history of replaced values")
	command.Flags().BoolVar(&options.OnlyAbsent, "absent", false,
		"with --only DB.TABLE: remove only that table's pipelines that the job file lacks")
	return a.addAllFlag(command)
}

func (a *app) runTeardown(ctx context.Context, options lifecycle.TeardownOptions) error {
	job, err := a.loadJob()
	if err != nil {
		return err
	}
	selection, namedTables, err := lifecycle.ResolveTeardownSelection(ctx, &a.runtime, job, a.only)
	if err != nil {
		return err
	}
	if options.OnlyAbsent && len(namedTables) == 0 {
		return errs.MarkRefused(errors.New("--absent needs --only DB.TABLE"))
	}
	options.NamedTables = namedTables
	if err := a.requireExplicitSelection(len(selection)); err != nil {
		return err
	}
	scopes, err := a.runtime.NewScopes(job, selection)
	if err != nil {
		return err
	}
	names, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) (string, error) {
		return scope.Name, stream.Teardown(ctx, scope, options)
	})
	a.out.writeArray("databases", names)
	if err != nil {
		return err
	}
	a.out.printLine("Removed the selected pipelines, with the slots and state that no other needs.")
	a.out.printLine("Live tables, old tables, staging tables and indexes remain.")
	return a.logRemainingAbsent(ctx, scopes)
}

// logRemainingAbsent names the stored pipelines that a teardown has left because the job file lacks them.
func (a *app) logRemainingAbsent(ctx context.Context, scopes []*plan.Scope) (err error) {
	if a.only == nil {
		scopes, err = plan.AddAbsentScopes(ctx, scopes)
		if err != nil {
			return err
		}
	}
	for _, scope := range scopes {
		edits, err := scope.ListEdits(ctx)
		if err != nil {
			return errs.MarkFailed(err)
		}
		scope.LogAbsent(edits)
	}
	return nil
}
