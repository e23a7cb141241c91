package main

import (
	"context"

	"github.com/spf13/cobra"

	"onesource/stream"
)

func (a *app) newRunCommand() *cobra.Command {
	const short = "Check, backfill, verify, then stream"
	const example = "  onesource run -c erp.yaml"
	options := stream.Options{BackfillFirst: true}
	command := a.newCommand("run", short, example, func(ctx context.Context) error {
		return a.runStream(ctx, options)
	})
	addStreamFlags(command, &options)
	addAcceptChangesFlag(command, &options.AcceptChanges)
	return command
}
