package main

import (
	"slices"
	"strings"

	"onesource/cutover"
)

// printDryRuns skips the zero results of the databases that were refused.
func (a *app) printDryRuns(commandName string, dryRuns []cutover.DryRun) {
	dryRuns = slices.DeleteFunc(dryRuns, func(d cutover.DryRun) bool { return d.DB == "" })
	a.out.writeField("dry_run", true)
	a.out.writeArray("databases", dryRuns)
	for _, dryRun := range dryRuns {
		a.out.printLine("%s", formatSQLComment(
			"Dry run of "+commandName+" in database "+dryRun.DB+". Nothing was changed.\n"+
				"This is for review only: onesource drains queues and saves its state between the statements."))
		for _, statement := range dryRun.Statements {
			a.out.printLine("\n%s", formatSQLComment(statement.Comment))
			if statement.SQL != "" {
				// printLine would escape the tabs that indent SQL.
				a.out.printLine("%s;", strings.ReplaceAll(statement.SQL, "\t", "    "))
			}
		}
		a.out.printLine("")
	}
}

// formatSQLComment comments out every line, also after a line break in a table's name.
func formatSQLComment(text string) string {
	return "-- " + strings.NewReplacer("\n", "\n-- ", "\r", "\n-- ").Replace(text)
}
