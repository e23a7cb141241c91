package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"onesource/internal/plan"
	"onesource/internal/xslices"
	"onesource/stream"
)

func (a *app) newPauseCommand() *cobra.Command {
	const short = "Stop writing to the selected pipelines' targets; changes are queued, and no WAL is retained"
	const example = "  onesource pause --only erp.orders"
	return a.addAllFlag(a.newCommand("pause", short, example, func(ctx context.Context) error {
		return a.changePauses(ctx, "paused", stream.Pause)
	}))
}

func (a *app) newResumeCommand() *cobra.Command {
	const short = "Apply the changes that were queued during a pause, and continue"
	const example = "  onesource resume --only erp.orders"
	return a.addAllFlag(a.newCommand("resume", short, example, func(ctx context.Context) error {
		return a.changePauses(ctx, "resumed", stream.Resume)
	}))
}

func (a *app) changePauses(
	ctx context.Context, outcome string, change func(context.Context, *plan.Scope) ([]string, error),
) error {
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	namesByScope, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) ([]string, error) {
		return change(ctx, scope)
	})
	names := slices.Concat(namesByScope...)
	a.out.writeArray("pipelines", names)
	for _, name := range names {
		a.out.printLine("%s: %s", name, outcome)
	}
	return err
}
