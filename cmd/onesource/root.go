package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"os/user"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"onesource/internal/connect"
	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/notify"
	"onesource/internal/plan"
	"onesource/internal/relay"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

const maxWorkers = 16

// urlPattern matches a URL in a usage error, where it would reveal a password.
var urlPattern = regexp.MustCompile(`://\S+`)

// app holds the global flags and the state that every command shares.
type app struct {
	configPath string
	only       []string
	all        bool
	logFormat  string
	verbose    bool
	runtime    plan.Runtime
	out        *output
	// reloads is notified on SIGHUP.
	reloads notify.Signal
	// flagsAccepted is set once the command line has been validated. An earlier error is a usage error.
	flagsAccepted bool
}

// runCommandLine runs the command that args names, and returns its exit code.
func runCommandLine(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{out: newOutput(stdout, stderr), reloads: notify.NewSignal()}
	a.runtime.Command = describeCommand(args)
	// A usage error can end flag parsing before it reaches --json.
	a.out.isJSON = slices.Contains(args, "--json")
	defer a.runtime.Close()
	root := a.newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	command, err := root.ExecuteContextC(ctx)
	if err == nil && !a.flagsAccepted {
		// Cobra has printed help, the version or a completion script, which no JSON object may follow.
		return exitSuccess
	}
	return a.out.writeResult(command.Name(), a.finalizeError(ctx, command, err))
}

// describeCommand returns the audit record of this process. No command that is recorded takes a secret as an argument.
func describeCommand(args []string) state.Command {
	command := state.Command{Time: time.Now(), Line: strings.Join(xslices.Map(args, display.QuoteShellWord), " ")}
	command.Host, _ = os.Hostname() // an unknown host stays empty
	command.User = strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		command.User = current.Username
	}
	return command
}

const interruptedMessage = "interrupted; nothing is lost, and it is safe to run again"

// finalizeError returns the error to report for a command that returned err.
func (a *app) finalizeError(ctx context.Context, command *cobra.Command, err error) error {
	switch {
	case err == nil:
		return nil
	case !a.flagsAccepted:
		message := urlPattern.ReplaceAllString(err.Error(), "://...")
		// cobra indents its suggestions with tabs, which would be printed as escapes.
		message = strings.ReplaceAll(message, "\t", "  ")
		return errs.MarkRefused(fmt.Errorf("%s\n  See %s --help", message, command.CommandPath()))
	case ctx.Err() != nil && a.runtime.HasChanges.Load():
		return errors.New(interruptedMessage + "\n" +
			"  Its changes so far stay, and a service applies what it has queued. To stop that: onesource pause")
	case ctx.Err() != nil:
		return errors.New(interruptedMessage)
	case getExitCode(err) == exitRefused && a.runtime.HasChanges.Load():
		// A refusal promises that nothing was changed, in any database.
		return errs.MarkFailed(err)
	}
	return err
}

func (a *app) newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "onesource",
		Short:         "Correct copies of master data, and keep them correct, without downtime",
		Example:       "  onesource demo\n  onesource check && onesource run",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	a.addGlobalFlags(root)
	root.AddCommand(
		a.newDemoCommand(),
		a.newInitCommand(),
		a.newCheckCommand(),
		a.newPreviewCommand(),
		a.newUnmatchedCommand(),
		a.newBackfillCommand(),
		a.newStreamCommand(),
		a.newVerifyCommand(),
		a.newRunCommand(),
		a.newCutoverCommand(),
		a.newRollbackCommand(),
		a.newFinishCommand(),
		a.newPauseCommand(),
		a.newResumeCommand(),
		a.newStatusCommand(),
		a.newPendingCommand(),
		a.newApproveCommand(),
		a.newRejectedCommand(),
		a.newHistoryCommand(),
		a.newUndoCommand(),
		a.newRebindCommand(),
		a.newTeardownCommand(),
	)
	return root
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	defaultWorkers := min(max(runtime.NumCPU(), 2), 4)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configPath, "config", "c", "onesource.yaml", "the job `file`")
	flags.BoolVar(&a.out.isJSON, "json", a.out.isJSON, "print one JSON object on standard output")
	flags.StringArrayVar(&a.only, "only", nil, "select only this `DB[.TABLE]`; repeatable")
	flags.IntVar(&a.runtime.Workers, "workers", defaultWorkers, "concurrent chunks or batches in each database")
	flags.IntVar(&a.runtime.RowsPerSecond, "max-rows-per-second", 0,
		"rate limit for bulk work in each database; 0 is unlimited")
	flags.DurationVar(&a.runtime.Processors.Timeout, "processor-timeout", 30*time.Second,
		"timeout of a processor for one row; 0 is none")
	flags.StringVar(&a.logFormat, "log-format", "text", "text or json")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log at debug level")
}

// newCommand returns a command that takes no arguments, and applies the global flags before it calls run.
func (a *app) newCommand(name, short, example string, run func(context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use:     name,
		Short:   short,
		Example: example,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.applyGlobalFlags(); err != nil {
				return err
			}
			a.flagsAccepted = true
			a.handleHangups()
			return run(command.Context())
		},
	}
}

func (a *app) applyGlobalFlags() error {
	if a.runtime.Workers < 1 || a.runtime.Workers > maxWorkers {
		return fmt.Errorf("--workers must be from 1 to %d, not %d", maxWorkers, a.runtime.Workers)
	}
	if a.runtime.RowsPerSecond < 0 {
		return fmt.Errorf("--max-rows-per-second must be 0 or more, not %d", a.runtime.RowsPerSecond)
	}
	options := &slog.HandlerOptions{}
	if a.verbose {
		options.Level = slog.LevelDebug
	}
	switch a.logFormat {
	case "text":
		slog.SetDefault(slog.New(relay.NewLogHandler(slog.NewTextHandler(a.out.stderr, options))))
	case "json":
		slog.SetDefault(slog.New(relay.NewLogHandler(slog.NewJSONHandler(a.out.stderr, options))))
	default:
		return fmt.Errorf("--log-format must be text or json, not %q", a.logFormat)
	}
	showBar := a.logFormat == "text" && display.IsTerminal(os.Stderr)
	a.runtime.NewProgress = func(task string) target.Progress {
		return &display.Progress{Task: task, ShowBar: showBar}
	}
	return nil
}

// handleHangups makes SIGHUP restart processors, allow another login attempt, and reload a service's job file.
func (a *app) handleHangups() {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			slog.Info("received SIGHUP; restarting processors")
			a.runtime.Processors.RestartCount.Add(1)
			connect.ResetAuthGates()
			a.reloads.Notify()
		}
	}()
}
