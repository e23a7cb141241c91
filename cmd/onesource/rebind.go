package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"onesource/internal/errs"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/xslices"
)

type rebindFlags struct {
	db     string
	isFork bool
}

func (a *app) newRebindCommand() *cobra.Command {
	const short = "Accept that a database has moved to another server, or make a copy an independent job"
	const example = "  onesource rebind --db mdm\n  onesource rebind --db erp --fork"
	var flags rebindFlags
	command := a.newCommand("rebind", short, example, func(ctx context.Context) error {
		return a.runRebind(ctx, flags)
	})
	command.Flags().StringVar(&flags.db, "db", "", "the database's `NAME` in the job file; required")
	command.Flags().BoolVar(&flags.isFork, "fork", false, "give a copy of a business database its own slots")
	return command
}

func (a *app) runRebind(ctx context.Context, flags rebindFlags) error {
	scopes, err := a.loadRebindScopes(flags)
	if err != nil {
		return errs.MarkRefused(err)
	}
	if flags.isFork {
		scopes, err = selectForkScopes(ctx, scopes, flags.db)
		if err != nil {
			return errs.MarkRefused(err)
		}
	}
	results, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) (*lifecycle.RebindResult, error) {
		if flags.isFork {
			return lifecycle.Fork(ctx, scope)
		}
		return lifecycle.Rebind(ctx, scope, flags.db)
	})

	results = slices.DeleteFunc(results, func(result *lifecycle.RebindResult) bool { return result == nil })
	a.out.writeArray("databases", results)
	for _, result := range results {
		a.printRebindResult(flags, result)
	}
	if len(results) == 0 && err == nil {
		a.out.printLine("No saved state is bound to %s, so there is nothing to rebind.", flags.db)
	}
	return err
}

// loadRebindScopes returns every scope, as they share their connections to a database.
func (a *app) loadRebindScopes(flags rebindFlags) ([]*plan.Scope, error) {
	if flags.db == "" || a.only != nil {
		return nil, errors.New("name the database with --db NAME, and without --only")
	}
	scopes, err := a.loadScopes()
	if err != nil {
		return nil, err
	}
	if scopes[0].Job.Databases[flags.db] == nil {
		return nil, errs.NewProblem("", "Use its name under databases.", "the job file has no database %s", flags.db)
	}
	return scopes, nil
}

// selectForkScopes returns the scopes whose state is in the same database as that of db. It refuses a job file in which
// another scope is still the original's.
func selectForkScopes(ctx context.Context, scopes []*plan.Scope, db string) ([]*plan.Scope, error) {
	stateDB := scopes[0].Job.GetStateDB(db)
	isOther := func(scope *plan.Scope) bool { return scope.StateDB != stateDB }
	forked := slices.DeleteFunc(slices.Clone(scopes), isOther)
	if len(forked) == 0 {
		const hint = "Fork the business database. Its fork may read any master."
		return nil, errs.NewProblem(db, hint, "--fork needs a business database, and this holds no pipeline")
	}
	var problems []error
	for _, scope := range scopes {
		if isOther(scope) {
			problems = append(problems, lifecycle.CheckIsNotOriginal(ctx, scope))
		}
	}
	return forked, errors.Join(problems...)
}

func (a *app) printRebindResult(flags rebindFlags, result *lifecycle.RebindResult) {
	switch {
	case flags.isFork:
		a.out.printLine("%s: %s is an independent job. Next: onesource backfill", result.DB, result.To)
	case result.IsChanged:
		a.out.printLine("%s: %s is now bound to %s\n  It was bound to %s", result.DB, flags.db, result.To, result.From)
		a.out.printLine("  The stream runs a full resync of each target that depends on it.")
	default:
		a.out.printLine("%s: %s is bound to %s already", result.DB, flags.db, result.To)
	}
	for _, object := range result.LeftBehind {
		a.out.printLine("  If the former server stays in use, drop this there: %s", object)
	}
}
