package main

import (
	"context"

	"github.com/spf13/cobra"

	"onesource/cutover"
	"onesource/internal/plan"
)

func (a *app) newFinishCommand() *cobra.Command {
	const example = "  onesource finish --drop-old"
	var options cutover.FinishOptions
	command := a.newCommand("finish", "End the rollback window", example, func(ctx context.Context) error {
		scopes, err := a.loadTableScopes()
		if err != nil {
			return err
		}
		results, err := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) (cutover.Result, error) {
			return cutover.Finish(ctx, scope, options)
		})
		a.printCutoverResults(results)
		return err
	})
	command.Flags().BoolVar(&options.DropOld, "drop-old", false, "also drop the old table")
	return a.addAllFlag(command)
}
