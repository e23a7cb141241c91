package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/target"
	"onesource/verify"
)

type verifyFlags struct {
	repair     bool
	maxSamples uint16
	reportPath string
}

func (a *app) newVerifyCommand() *cobra.Command {
	const short = "Compare every target with its expected rows, under load"
	const example = "  onesource verify --report ticket.html\n  onesource verify --repair"
	var flags verifyFlags
	command := a.newCommand("verify", short, example, func(ctx context.Context) error {
		return a.runVerify(ctx, flags)
	})
	command.Flags().BoolVar(&flags.repair, "repair", false, "repair the rows that differ, and verify again")
	command.Flags().Uint16Var(&flags.maxSamples, "samples", 100, "number of differences to show for each target")
	command.Flags().StringVar(&flags.reportPath, "report", "", "also write an HTML report to this `file.html`")
	return command
}

func (a *app) runVerify(ctx context.Context, flags verifyFlags) error {
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	if err := checkOutputPath("--report", flags.reportPath); err != nil {
		return err
	}
	options := verify.Options{Repair: flags.repair, MaxSamples: int(flags.maxSamples)}
	resultsByScope, err := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) ([]verify.Result, error) {
		return verify.Run(ctx, scope, options)
	})
	results := slices.Concat(resultsByScope...)
	a.out.writeArray("targets", results)
	a.printVerifyResults(results)
	if flags.reportPath != "" && len(results) > 0 {
		reportErr := verify.WriteReport(ctx, flags.reportPath, scopes, results, err)
		err = errors.Join(err, reportErr)
	}
	if err != nil {
		return err
	}
	total := verify.SumResults(results)
	if total.DifferenceCount > 0 {
		return fmt.Errorf("%w; repair them with onesource verify --repair", errs.ErrDifferencesFound)
	}
	if total.RejectedCount > 0 {
		return fmt.Errorf("%w; see them with onesource rejected", errs.ErrDifferencesFound)
	}
	a.out.printLine("No differences.")
	return nil
}

func (a *app) printVerifyResults(results []verify.Result) {
	table := display.NewTable("TARGET", "KIND", "ROWS", "DIFFERENCES", "REPAIRED", "REJECTED")
	for _, result := range results {
		color := display.NoColor
		if result.DifferenceCount > 0 {
			color = display.Red
		}
		table.AddRow(color, result.Target, string(result.Kind), humanize.Comma(result.RowCount),
			humanize.Comma(result.DifferenceCount), humanize.Comma(result.RepairedCount),
			humanize.Comma(result.RejectedCount))
	}
	table.Print(a.out.textWriter())
	a.printVerifyNotes(results)
	for _, result := range results {
		if len(result.Samples) > 0 {
			a.out.printLine("\n%s %s:", result.Kind, result.Target)
			a.printDifferences(result.Samples, "ACTUAL", "EXPECTED")
		}
	}
}

// printVerifyNotes prints what no verification compares, or counts as a failure.
func (a *app) printVerifyNotes(results []verify.Result) {
	for _, result := range results {
		for _, coverage := range result.Coverage {
			a.out.printLine("%s: %s", result.Target, formatCoverage(coverage))
		}
		if result.HeldCount > 0 {
			a.out.printLine("%s: %s master rows are held, which would alter %s live rows; see onesource pending",
				result.Target, humanize.Comma(result.HeldCount), humanize.Comma(result.HeldLiveCount))
		}
		if result.AcknowledgedCount > 0 {
			a.out.printLine("%s: %s rejected rows are acknowledged",
				result.Target, humanize.Comma(result.AcknowledgedCount))
		}
	}
}

func (a *app) printDifferences(differences []target.Difference, actualHeader, expectedHeader string) {
	table := display.NewTable("  KEY", "COLUMN", actualHeader, expectedHeader)
	for _, difference := range differences {
		label := "  " + string(difference.Key)
		if difference.Document != "" && difference.Document != string(difference.Key) {
			label += " (" + difference.Document + ")"
		}
		if difference.Columns == nil {
			table.AddRow(display.NoColor, label, "("+string(difference.Kind)+")")
		}
		for _, column := range difference.Columns {
			table.AddRow(display.NoColor, label, column.Column,
				display.FormatValue(column.Actual), display.FormatValue(column.Expected))
		}
	}
	table.Print(a.out.textWriter())
}
