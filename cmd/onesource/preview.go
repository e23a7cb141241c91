package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/approval"
	"onesource/internal/display"
	"onesource/internal/plan"
	"onesource/internal/preview"
	"onesource/internal/rule"
)

var previewHeader = []string{"table", "key", "column", "old", "new", "nulls", "rejected"}

type previewFlags struct {
	keys       []string
	maxSamples uint16
	reportPath string
	export     exportFlags
}

func (a *app) newPreviewCommand() *cobra.Command {
	const short = "Count the values that would change, and show sample rows and documents; changes nothing"
	const example = "  onesource preview\n  onesource preview --only erp.orders --key 7 --processor-timeout 0"
	var flags previewFlags
	command := a.newCommand("preview", short, example, func(ctx context.Context) error {
		return a.runPreview(ctx, flags)
	})
	command.Flags().StringArrayVar(&flags.keys, "key", nil, "show only the row with this `key`; repeatable")
	command.Flags().Uint16Var(&flags.maxSamples, "samples", 3, "number of rows to show")
	command.Flags().StringVar(&flags.reportPath, "report", "",
		"also write a page for the data's owner to this `file.html`")
	flags.export.addTo(command)
	return command
}

func (a *app) runPreview(ctx context.Context, flags previewFlags) error {
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	if err := checkOutputPath("--report", flags.reportPath); err != nil {
		return err
	}
	options := preview.Options{Keys: flags.keys, MaxSamples: int(flags.maxSamples), ForReport: flags.reportPath != ""}
	return a.exportList(flags.export, previewHeader, func(writeRow rowWriter) error {
		if flags.export.isSet() {
			options.VisitChange = func(table string, change rule.ValueChange) error {
				return writeRow(formatValueChange(table, change)...)
			}
		}
		results, err := a.printPreview(ctx, scopes, options)
		if options.ForReport && len(results) > 0 {
			return errors.Join(err, preview.WriteReport(flags.reportPath, scopes[0].Job.Name, results, err))
		}
		return err
	})
}

func formatValueChange(table string, change rule.ValueChange) []string {
	if change.Rejection != "" {
		return []string{table, string(change.Key), "", "", "", "", change.Rejection}
	}
	oldCell, newCell, nullsCell := formatValueCells(change.Old, change.New)
	return []string{table, string(change.Key), change.Column, oldCell, newCell, nullsCell, ""}
}

func (a *app) printPreview(
	ctx context.Context, scopes []*plan.Scope, options preview.Options,
) ([]preview.Result, error) {
	edits, editsErr := preview.ListEdits(ctx, scopes, options)
	a.out.writeArray("edits", edits)
	a.printEdits(pendingEditsHeading, edits)
	results, err := preview.Run(ctx, scopes, options)
	a.out.writeArray("entries", results)
	for _, result := range results {
		if result.Corrections != nil {
			a.printTablePreview(result)
		} else {
			a.printDocumentPreview(result)
		}
	}
	if err == nil {
		err = visitPending(ctx, scopes, func(_ *plan.Scope, pending approval.Pending) error {
			a.out.printLine("The preview includes the values of %s, which is held for approval.", pending.ID)
			return nil
		})
	}
	return results, errors.Join(editsErr, err)
}

func (a *app) printTablePreview(result preview.Result) {
	corrections := result.Corrections
	a.out.printLine("%s: %s of %s rows would change, and %s would be rejected", result.Table,
		humanize.Comma(corrections.Changed), humanize.Comma(corrections.Rows), humanize.Comma(corrections.Rejected))
	for _, coverage := range corrections.Coverage {
		a.out.printLine("  %s", formatCoverage(coverage))
	}
	table := display.NewTable("  COLUMN", "VALUES TO CHANGE")
	for _, count := range corrections.Columns {
		table.AddRow(display.NoColor, "  "+count.Column, humanize.Comma(count.Values))
	}
	table.Print(a.out.textWriter())
	a.printDifferences(corrections.Samples, "CURRENT", "CORRECTED")
	for _, rejected := range corrections.Rejects {
		a.out.printLine("  row %s would be rejected: %s", rejected.Key, rejected.Cause)
	}
}

func (a *app) printDocumentPreview(result preview.Result) {
	a.out.printLine("%s: documents of %d rows", result.Table, len(result.Documents))
	for _, sample := range result.Documents {
		if sample.Rejected != "" {
			a.out.printLine("  row %s would be rejected: %s", sample.Key, sample.Rejected)
			continue
		}
		text, _ := json.MarshalIndent(sample.Documents, "  ", "  ") // assembly has validated the JSON
		a.out.printLine("  row %s gives %s", sample.Key, text)
	}
}
