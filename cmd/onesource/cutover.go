package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"onesource/cutover"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/verify"
)

func (a *app) newCutoverCommand() *cobra.Command {
	return a.newSwapCommand(swapCommand{
		name:    "cutover",
		short:   "Verify, then move the application to the corrected tables",
		example: "  onesource cutover --dry-run\n  onesource cutover --only erp.orders --max-pause 200ms",
		run:     cutover.Run,
		dryRun:  cutover.DescribeCutover,
	})
}

// swapCommand is cutover or rollback, which share their flags and output.
type swapCommand struct {
	name    string
	short   string
	example string
	run     func(context.Context, *plan.Scope, cutover.Options) (cutover.Result, error)
	dryRun  func(context.Context, *plan.Scope, cutover.Options) (cutover.DryRun, error)
}

func (a *app) newSwapCommand(spec swapCommand) *cobra.Command {
	var options cutover.Options
	var isDryRun bool
	command := a.newCommand(spec.name, spec.short, spec.example, func(ctx context.Context) error {
		if err := validateSwapOptions(options); err != nil {
			return errs.MarkRefused(err)
		}
		scopes, err := a.loadTableScopes()
		if err != nil {
			return err
		}
		options.Independent = a.all
		if isDryRun {
			dryRuns, err := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) (cutover.DryRun, error) {
				return spec.dryRun(ctx, scope, options)
			})
			a.printDryRuns(spec.name, dryRuns)
			return err
		}
		results, err := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) (cutover.Result, error) {
			return spec.run(ctx, scope, options)
		})
		a.printCutoverResults(results)
		return err
	})
	flags := command.Flags()
	flags.DurationVar(&options.MaxPause, "max-pause", 500*time.Millisecond,
		"the longest that the application may be blocked at a time")
	flags.DurationVar(&options.Deadline, "deadline", 5*time.Minute,
		"timeout for acquiring the locks and waiting for old snapshots")
	flags.BoolVar(&options.AcceptRejected, "accept-rejected", false,
		"continue although rejected rows keep their present values")
	flags.BoolVar(&isDryRun, "dry-run", false, "print the SQL statements instead of running them, and change nothing")
	return a.addAllFlag(command)
}

func validateSwapOptions(options cutover.Options) error {
	const minPause = 10 * time.Millisecond
	if options.MaxPause < minPause {
		return fmt.Errorf("--max-pause must be at least %v, but is %v", minPause, options.MaxPause)
	}
	if options.Deadline <= 0 {
		return fmt.Errorf("--deadline must be above 0, but is %v", options.Deadline)
	}
	return nil
}

// printCutoverResults skips the zero results of the databases that were refused.
func (a *app) printCutoverResults(results []cutover.Result) {
	results = slices.DeleteFunc(results, func(r cutover.Result) bool { return r.DB == "" })
	a.out.writeArray("databases", results)
	for _, result := range results {
		if verify.SumResults(result.Verified).DifferenceCount > 0 {
			a.printVerifyResults(result.Verified)
		}
		for _, table := range result.Tables {
			phase := strings.ReplaceAll(string(table.Phase), "_", " ")
			a.out.printLine("%s: %s; the application uses %s", table.Table, phase, table.InUse)
			for _, index := range table.AddedIndexes {
				a.out.printLine("  index %s was only on the shadow table, and is now in use too", index)
			}
		}
		if result.PauseMilliseconds > 0 {
			a.out.printLine("%s: the longest pause was %.1f ms", result.DB, result.PauseMilliseconds)
		}
	}
}
