package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/preview"
	"onesource/internal/rule"
	"onesource/internal/state"
)

var unmatchedHeader = []string{"table", "master", "match", "code", "rows", "fix"}

func (a *app) newUnmatchedCommand() *cobra.Command {
	const short = "List the match values that have no master row, by their row counts; changes nothing"
	const example = "  onesource unmatched\n  onesource unmatched --only erp.orders --xlsx codes.xlsx"
	var flags exportFlags
	command := a.newCommand("unmatched", short, example, func(ctx context.Context) error {
		return a.runUnmatched(ctx, flags)
	})
	flags.addTo(command)
	return command
}

func (a *app) runUnmatched(ctx context.Context, flags exportFlags) error {
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	var summaries []rule.UnmatchedSummary
	err = a.exportList(flags, unmatchedHeader, func(writeRow rowWriter) error {
		addElement := a.out.beginArray[rule.UnmatchedCode]("unmatched")
		var previous rule.UnmatchedCode
		visit := func(code rule.UnmatchedCode) error {
			addElement(code)
			if !flags.isSet() {
				a.printUnmatchedCode(code, previous)
			}
			previous = code
			return writeRow(code.Table, code.Master, code.Match, code.Code,
				formatCount(code.RowCount), string(code.Fix))
		}
		var failures []error
		for _, scope := range scopes {
			scope.TablesOnly = true
			masters, err := preview.VisitUnmatched(ctx, scope, visit)
			summaries = append(summaries, masters...)
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
	a.out.writeArray("masters", summaries)
	unmatchedCount := a.printUnmatchedSummaries(summaries)
	if err != nil {
		return err
	}
	if unmatchedCount > 0 {
		return errs.NewFinding("%s rows match no master row, and keep their own values", humanize.Comma(unmatchedCount))
	}
	a.out.printLine("No unmatched codes.")
	return nil
}

func (a *app) printUnmatchedCode(code, previous rule.UnmatchedCode) {
	if code.Table != previous.Table || code.Master != previous.Master || code.Match != previous.Match {
		a.out.printLine("%s: %s has no row of %s for", code.Table, display.EscapeLine(code.Match), code.Master)
		a.out.printLine("  %10s  %s", "ROWS", "CODE")
	}
	note := ""
	if code.Fix != "" {
		note = "  would match after " + code.Fix.Describe()
	}
	a.out.printLine("  %10s  %s%s", humanize.Comma(code.RowCount), display.FormatValue(&code.Code), note)
}

// printUnmatchedSummaries returns the number of unmatched rows.
func (a *app) printUnmatchedSummaries(summaries []rule.UnmatchedSummary) (unmatchedCount int64) {
	for _, summary := range summaries {
		unmatchedCount += summary.UnmatchedCount
		a.out.printLine("%s: %s", summary.Table, formatCoverage(summary.Coverage))
		if summary.MatchLine != "" {
			a.out.printLine("  %s of the unmatched rows would match after %s. For that, write:\n    %s",
				humanize.Comma(summary.FixableCount), summary.Fix.Describe(), summary.MatchLine)
		}
	}
	return unmatchedCount
}

func formatCoverage(coverage state.Coverage) string {
	return fmt.Sprintf("coverage by %s on %s is %s: %s matched, %s unmatched, %s with a NULL code",
		coverage.Master, display.EscapeLine(coverage.Match), coverage.FormatMatchRate(),
		humanize.Comma(coverage.MatchedCount), humanize.Comma(coverage.UnmatchedCount),
		humanize.Comma(coverage.NullCodeCount))
}
