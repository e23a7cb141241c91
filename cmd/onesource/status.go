package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/retry"
	"onesource/internal/status"
)

const (
	watchInterval = 2 * time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

type statusFlags struct {
	watch bool
}

func (a *app) newStatusCommand() *cobra.Command {
	const short = "Show phase, progress, lag, retained WAL, rejected rows and the next step"
	const example = "  onesource status --watch"
	var flags statusFlags
	command := a.newCommand("status", short, example, func(ctx context.Context) error {
		return a.runStatus(ctx, flags)
	})
	command.Flags().BoolVar(&flags.watch, "watch", false, "refresh every two seconds")
	return command
}

func (a *app) runStatus(ctx context.Context, flags statusFlags) error {
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	if flags.watch && a.out.isJSON {
		return errs.MarkRefused(errors.New("choose one of --watch and --json"))
	}
	if flags.watch {
		return a.watchStatus(ctx, scopes)
	}
	databases, err := status.ReadDatabases(ctx, scopes)
	a.out.writeArray("databases", databases)
	// A database that could not be read is reported as the command's error.
	a.printDatabases(slices.DeleteFunc(databases, func(database status.Database) bool { return database.Error != "" }))
	return err
}

// watchStatus returns nil when ctx ends. It stops at an authentication failure, as retrying could lock the account.
func (a *app) watchStatus(ctx context.Context, scopes []*plan.Scope) error {
	for {
		databases, err := status.ReadDatabases(ctx, scopes)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is the normal end of a watch
		}
		if display.IsTerminal(os.Stdout) {
			fmt.Fprint(a.out.textWriter(), clearScreen)
		}
		a.printDatabases(databases)
		if errs.Is[*errs.AuthError](err) {
			return err
		}
		a.out.printLine("\n%s; Ctrl-C stops\n", time.Now().Format(time.TimeOnly))
		if err := a.out.writer.Flush(); err != nil {
			return err
		}
		if retry.Sleep(ctx, watchInterval) != nil {
			return nil //nolint:nilerr // Ctrl-C is the normal end of a watch
		}
	}
}

func (a *app) printDatabases(databases []status.Database) {
	for i, database := range databases {
		if i > 0 {
			a.out.printLine("")
		}
		database.Print(a.out.textWriter())
	}
}
