package main

import (
	"github.com/dustin/go-humanize"

	"onesource/internal/display"
	"onesource/internal/plan"
)

const pendingEditsHeading = "The job file differs from the applied definitions, which onesource backfill would replace:"

// printEdits prints nothing if edits is empty, and otherwise ends with an empty line.
func (a *app) printEdits(heading string, edits []plan.Edit) {
	if len(edits) == 0 {
		return
	}
	a.out.printLine("%s", heading)
	for _, edit := range edits {
		a.printEdit(edit)
	}
	a.out.printLine("")
}

func (a *app) printEdit(edit plan.Edit) {
	name := display.EscapeLine(edit.FormatName())
	if edit.Kind == plan.EditAbsent {
		a.out.printLine("  %s: applied, but absent from the job file; backfill does not remove it", name)
		a.out.printLine("    to remove it: %s", display.EscapeLine(edit.RemoveCommand))
		return
	}
	a.out.printLine("  %s: %s", name, edit.Kind)
	for _, change := range edit.Keys {
		key := display.EscapeLine(change.Key)
		a.out.printLine("    %s: %s -> %s", key, formatKeyValue(change.From), formatKeyValue(change.To))
	}
	if edit.LiveChanges == nil {
		return
	}
	if edit.LiveChanges.RowCount == 0 {
		a.out.printLine("    changes no value in the live table")
	}
	for _, count := range edit.LiveChanges.Columns {
		column := display.EscapeLine(count.Column)
		a.out.printLine("    changes %s values of %s in the live table", humanize.Comma(count.Values), column)
	}
}

func formatKeyValue(value *string) string {
	if value == nil {
		return "(not set)"
	}
	return display.EscapeLine(*value)
}
