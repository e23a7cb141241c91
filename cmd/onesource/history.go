package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/lifecycle"
	"onesource/internal/plan"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
)

const recordTimeLayout = "2006-01-02T15:04:05.000000Z07:00"

var (
	historyHeader = []string{
		"time", "table", "key", "column", "old", "new", "kind", "nulls", "reason", "master", "master_key",
	}
	commandsHeader = []string{"time", "db", "command", "role", "user", "host"}
)

type historyFlags struct {
	since timeFlag
	key   string
	// hasKey distinguishes --key '' from no --key.
	hasKey        bool
	listsCommands bool
	export        exportFlags
}

func (a *app) newHistoryCommand() *cobra.Command {
	const short = "List every value that was replaced, and why"
	const example = "  onesource history --key 7\n  onesource history --since 24h --csv > changes.csv"
	var flags historyFlags
	command := a.newCommand("history", short, example, func(ctx context.Context) error {
		return a.runHistory(ctx, flags)
	})
	command.PreRun = func(command *cobra.Command, _ []string) { flags.hasKey = command.Flags().Changed("key") }
	command.Flags().Var(&flags.since, "since", "omit records before this time")
	command.Flags().StringVar(&flags.key, "key", "",
		"show only the row with this `key`; commas separate the values of a composite key")
	command.Flags().BoolVar(&flags.listsCommands, "commands", false,
		"list the commands that changed anything, with their role and host")
	command.MarkFlagsMutuallyExclusive("commands", "key")
	flags.export.addTo(command)
	return command
}

func (a *app) runHistory(ctx context.Context, flags historyFlags) error {
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	if flags.listsCommands {
		return a.exportList(flags.export, commandsHeader, func(writeRow rowWriter) error {
			return a.listCommands(ctx, scopes, flags, writeRow)
		})
	}
	return a.exportList(flags.export, historyHeader, func(writeRow rowWriter) error {
		addElement := a.out.beginArray[rule.Record]("history")
		return flags.visitRecords(ctx, scopes, func(record rule.Record) error {
			addElement(record)
			if flags.export.isSet() {
				return writeRow(formatCSVRecord(record)...)
			}
			a.printRecord(record)
			return nil
		})
	})
}

func (a *app) listCommands(ctx context.Context, scopes []*plan.Scope, flags historyFlags, writeRow rowWriter) error {
	addElement := a.out.beginArray[state.Command]("commands")
	visit := func(command state.Command) error {
		addElement(command)
		startTime := formatRecordTime(command.Time)
		if !flags.export.isSet() {
			a.out.printLine("%s  %s  %s  (role %s, %s@%s)",
				startTime, command.DB, display.EscapeLine(command.Line), command.Role, command.User, command.Host)
		}
		return writeRow(startTime, command.DB, command.Line, command.Role, command.User, command.Host)
	}
	for _, scope := range scopes {
		if err := scope.EnsureBindings(ctx); err != nil {
			return err
		}
		if err := scope.Store.VisitCommands(ctx, flags.since.Time, visit); err != nil {
			return err
		}
	}
	return nil
}

// visitRecords calls visit for each history record that the flags select.
func (f historyFlags) visitRecords(ctx context.Context, scopes []*plan.Scope, visit func(rule.Record) error) error {
	visitTable := func(history rule.History, table *schema.Table) error {
		if !f.hasKey {
			return history.VisitRecords(ctx, nil, f.since.Time, visit)
		}
		key, err := schema.ParseKey(f.key, table)
		if err != nil {
			return err
		}
		return history.VisitRecords(ctx, &key, f.since.Time, visit)
	}
	for _, scope := range scopes {
		if err := lifecycle.VisitHistories(ctx, scope, visitTable); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printRecord(record rule.Record) {
	if a.out.isJSON {
		return
	}
	cause := string(record.Kind)
	if string(record.Reason) != cause && record.Reason != state.ReasonUnknown {
		cause += ", " + string(record.Reason)
	}
	supplier := ""
	if record.MasterKey != nil {
		supplier = "  from " + formatOptional(record.Master) + " row " + display.EscapeLine(*record.MasterKey)
	}
	a.out.printLine("%s  %s  %s  %s: %s -> %s  (%s)%s",
		formatRecordTime(record.Time), record.Table, display.EscapeLine(string(record.Key)), record.Column,
		display.FormatValue(record.Old), display.FormatValue(record.New), cause, supplier)
}

func formatCSVRecord(record rule.Record) []string {
	oldCell, newCell, nullsCell := formatValueCells(record.Old, record.New)
	return []string{
		formatRecordTime(record.Time), record.Table, string(record.Key), record.Column, oldCell, newCell,
		string(record.Kind), nullsCell, string(record.Reason), formatOptional(record.Master),
		formatOptional(record.MasterKey),
	}
}

func formatRecordTime(timestamp time.Time) string {
	return timestamp.Local().Format(recordTimeLayout)
}
