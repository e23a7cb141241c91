package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/approval"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
)

var pendingHeader = []string{
	"id", "time", "rows", "master", "key", "change", "column", "old", "new", "nulls", "rows_of_key",
}

type pendingFlags struct {
	maxSamples uint16
	export     exportFlags
}

// pendingOutput is an element of the JSON output.
type pendingOutput struct {
	approval.Pending
	Samples []approval.HeldValue `json:"samples"`
}

func (a *app) newPendingCommand() *cobra.Command {
	const short = "List the master changes that are held for approval, with their old and new values"
	const example = "  onesource pending\n  onesource pending --xlsx held.xlsx"
	var flags pendingFlags
	command := a.newCommand("pending", short, example, func(ctx context.Context) error {
		return a.runPending(ctx, flags)
	})
	command.Flags().Uint16Var(&flags.maxSamples, "samples", 10, "number of master rows to show for each change")
	flags.export.addTo(command)
	return command
}

func (a *app) runPending(ctx context.Context, flags pendingFlags) error {
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	holdCount := 0
	err = a.exportList(flags.export, pendingHeader, func(writeRow rowWriter) error {
		addElement := a.out.beginArray[pendingOutput]("pending")
		return visitPending(ctx, scopes, func(scope *plan.Scope, pending approval.Pending) error {
			holdCount++
			output := pendingOutput{Pending: pending, Samples: []approval.HeldValue{}}
			err := pending.VisitValues(ctx, scope.Store, int64(flags.maxSamples), func(value approval.HeldValue) error {
				output.Samples = append(output.Samples, value)
				return nil
			})
			addElement(output)
			a.printPending(output, int64(flags.maxSamples))
			if err != nil || !flags.export.isSet() {
				return err
			}
			return pending.VisitValues(ctx, scope.Store, math.MaxInt64, func(value approval.HeldValue) error {
				return writeRow(formatHeldValue(pending, value)...)
			})
		})
	})
	if err != nil {
		return err
	}
	if holdCount > 0 {
		const format = "master changes are held: %d; apply one with onesource approve ID, or restore the master's rows"
		return errs.NewFinding(format, holdCount)
	}
	a.out.printLine("No master change is held.")
	return nil
}

// visitPending goes on after a scope has failed.
func visitPending(ctx context.Context, scopes []*plan.Scope, visit func(*plan.Scope, approval.Pending) error) error {
	var failures []error
	for _, scope := range scopes {
		stored, err := scope.LoadState(ctx)
		if err == nil && stored.InstanceID != "" {
			err = approval.VisitPending(ctx, scope.Store, func(pending approval.Pending) error {
				return visit(scope, pending)
			})
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (a *app) printPending(output pendingOutput, shownRowCount int64) {
	origin := "a transaction in " + output.Source
	if output.IsResync {
		origin = "a full resync of " + output.Source
	}
	a.out.printLine("%s  %s  %s would alter %s rows, by changes to %s master rows", output.ID,
		output.Time.Local().Format(time.RFC3339), origin, humanize.Comma(output.LiveRowCount),
		humanize.Comma(output.MasterRowCount))
	table := display.NewTable("  MASTER", "KEY", "CHANGE", "COLUMN", "OLD", "NEW", "ROWS")
	for _, value := range output.Samples {
		table.AddRow(display.NoColor, "  "+value.Master, string(value.Key), value.Change, value.Column,
			display.FormatValue(value.Old), display.FormatValue(value.New), humanize.Comma(value.LiveRowCount))
	}
	table.Print(a.out.textWriter())
	if output.MasterRowCount > shownRowCount {
		a.out.printLine("  and %s more master rows, which --csv and --xlsx list",
			humanize.Comma(output.MasterRowCount-shownRowCount))
	}
}

func formatHeldValue(pending approval.Pending, value approval.HeldValue) []string {
	oldCell, newCell, nullsCell := formatValueCells(value.Old, value.New)
	return []string{
		pending.ID, formatRecordTime(pending.Time), formatCount(pending.LiveRowCount), value.Master, string(value.Key),
		value.Change, value.Column, oldCell, newCell, nullsCell, formatCount(value.LiveRowCount),
	}
}
