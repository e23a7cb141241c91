package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"onesource/internal/errs"
	"onesource/internal/health"
	"onesource/internal/status"
	"onesource/stream"
)

func (a *app) newStreamCommand() *cobra.Command {
	const short = "Apply changes until stopped, before and after cutover"
	const example = "  onesource stream --listen 127.0.0.1:9187 --verify-every 24h\n" +
		"  onesource stream --until-caught-up"
	var options stream.Options
	command := a.newCommand("stream", short, example, func(ctx context.Context) error {
		return a.runStream(ctx, options)
	})
	addStreamFlags(command, &options)
	return command
}

func addStreamFlags(command *cobra.Command, options *stream.Options) {
	flags := command.Flags()
	flags.BoolVar(&options.UntilCaughtUp, "until-caught-up", false,
		"exit once every change committed before the start is in every target")
	flags.StringVar(&options.ListenAddress, "listen", "",
		"serve a status page, /metrics, /healthz and /readyz at this `address`")
	flags.DurationVar(&options.MaxLag, "max-lag", status.DefaultMaxLag, "fail /readyz once a target's lag exceeds this")
	flags.DurationVar(&options.VerifyInterval, "verify-every", 0, "verify each target at this interval; 0 is never")
}

func (a *app) runStream(ctx context.Context, options stream.Options) error {
	if options.MaxLag < health.StallThreshold {
		const format = "--max-lag must be %s or more, not %s"
		return errs.MarkRefused(fmt.Errorf(format, health.StallThreshold, options.MaxLag))
	}
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	options.Only = a.only
	options.Reloads = a.reloads
	if err := stream.Serve(ctx, scopes, options); err != nil {
		return err
	}
	if options.UntilCaughtUp {
		a.out.printLine("Caught up.")
	}
	return nil
}
