package main

import (
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/backfill"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
)

func (a *app) newBackfillCommand() *cobra.Command {
	const short = "Apply the job file, create replication slots, and copy existing rows in parallel chunks"
	const example = "  onesource backfill --workers 8\n  onesource backfill --only erp.orders --rebuild"
	var options backfill.Options
	command := a.newCommand("backfill", short, example, func(ctx context.Context) error {
		return a.runBackfill(ctx, options)
	})
	flags := command.Flags()
	flags.BoolVar(&options.Rebuild, "rebuild", false, "backfill a new index for documents, then move the alias to it")
	flags.BoolVar(&options.KeepOld, "keep-old", false, "with --rebuild: keep the former index")
	flags.BoolVar(&options.AcceptRejected, "accept-rejected", false,
		"with --rebuild: move the alias even if documents were rejected")
	addAcceptChangesFlag(command, &options.AcceptChanges)
	return command
}

func addAcceptChangesFlag(command *cobra.Command, acceptChanges *bool) {
	command.Flags().BoolVar(acceptChanges, "accept-changes", false,
		"apply an edit of the job file that changes values in a live table")
}

func (a *app) runBackfill(ctx context.Context, options backfill.Options) error {
	if !options.Rebuild && (options.KeepOld || options.AcceptRejected) {
		return errs.MarkRefused(errors.New("--keep-old and --accept-rejected need --rebuild"))
	}
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	job, err := backfill.Prepare(ctx, scopes, options)
	a.out.writeArray("edits", job.Edits)
	if err != nil {
		return err
	}
	results, err := job.Run(ctx)
	a.out.writeArray("targets", results)
	if err == nil {
		isUnedited := func(edit plan.Edit) bool { return edit.Kind != plan.EditChanged }
		a.printEdits("Applied these edits:", slices.DeleteFunc(job.Edits, isUnedited))
	}
	table := display.NewTable("TARGET", "KIND", "ROWS COPIED", "REJECTED")
	for _, result := range results {
		// A target that existed already is updated by a resync, which copies no chunks.
		copied := "-"
		if result.RowCount > 0 {
			copied = humanize.Comma(result.RowCount)
		}
		table.AddRow(display.NoColor, result.Target, string(result.Kind), copied, humanize.Comma(result.RejectedCount))
	}
	table.Print(a.out.textWriter())
	if err != nil {
		return err
	}
	a.out.printLine("The backfill is complete. Keep onesource stream running: replication slots retain unread WAL.")
	return nil
}
