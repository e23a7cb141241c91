package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"onesource/internal/demo"
)

func (a *app) newDemoCommand() *cobra.Command {
	const short = "Run a whole migration on temporary local servers, under write load"
	return a.newCommand("demo", short, "  onesource demo", a.runDemo)
}

func (a *app) runDemo(ctx context.Context) error {
	// The transcript bypasses a.out, which is buffered, so that each step appears as it runs.
	transcript := os.Stdout
	if a.out.isJSON {
		transcript = os.Stderr
	}
	result, err := demo.Run(ctx, transcript)
	a.out.writeField("demo", result)
	return err
}
