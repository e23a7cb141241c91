package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"onesource/cutover"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
)

type undoFlags struct {
	since, until timeFlag
	columns      []string
	isDryRun     bool
}

func (a *app) newUndoCommand() *cobra.Command {
	const short = "Restore the values that a mistake in a master replaced, once the master is fixed"
	const example = "  onesource undo --since '2027-01-04 09:30' --dry-run\n" +
		"  onesource undo --since 2h --until 1h --column tax_no --only erp.orders"
	var flags undoFlags
	command := a.newCommand("undo", short, example, func(ctx context.Context) error { return a.runUndo(ctx, flags) })
	command.Flags().Var(&flags.since, "since", "when the mistake was made, or just before")
	_ = command.MarkFlagRequired("since") // it fails only for an undefined flag
	command.Flags().Var(&flags.until, "until", "leave what was replaced at or after this time")
	command.Flags().StringArrayVar(&flags.columns, "column", nil,
		"restore only the column with this `name`; repeatable")
	command.Flags().BoolVar(&flags.isDryRun, "dry-run", false, "count the rows instead of restoring them")
	return a.addAllFlag(command)
}

func (a *app) runUndo(ctx context.Context, flags undoFlags) error {
	options := cutover.UndoOptions{Since: flags.since.Time, Until: flags.until.Time, Columns: flags.columns}
	if !options.Until.IsZero() && !options.Until.After(options.Since) {
		return errs.MarkRefused(fmt.Errorf("--until is %s, and must be later than --since, which is %s",
			formatRecordTime(options.Until), formatRecordTime(options.Since)))
	}
	scopes, err := a.loadTableScopes()
	if err != nil {
		return err
	}
	if err := options.CheckColumns(ctx, scopes); err != nil {
		return err
	}
	undo, printResult := cutover.Undo, a.printUndoResult
	if flags.isDryRun {
		undo, printResult = cutover.DescribeUndo, a.printUndoDryRun
		a.out.writeField("dry_run", true)
	}
	results, err := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) ([]cutover.UndoResult, error) {
		return undo(ctx, scope, options)
	})
	tables := slices.Concat(results...)
	a.out.writeArray("tables", tables)
	for _, table := range tables {
		printResult(table)
		if table.Rejected > 0 && !flags.isDryRun {
			err = errors.Join(err, fmt.Errorf("%s: %d rows could not be restored, such as %s: %w",
				table.Table, table.Rejected, table.Cause, errs.ErrDifferencesFound))
		}
	}
	return err
}

func (a *app) printUndoResult(table cutover.UndoResult) {
	a.out.printLine("%s: %d rows restored", table.Table, table.Restored)
}

func (a *app) printUndoDryRun(table cutover.UndoResult) {
	a.out.printLine("%s: %d rows would be restored, and %d could not be", table.Table, table.Restored, table.Rejected)
	if table.Restored+table.Rejected == 0 {
		a.out.printLine("  Undo restores only values that the master no longer supplies. Check --since and the master.")
	}
	for _, count := range table.Columns {
		a.out.printLine("  %s: %d values", display.EscapeLine(count.Column), count.Values)
	}
}
