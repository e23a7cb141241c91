package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/internal/display"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/stream"
)

var rejectedHeader = []string{"target", "kind", "key", "cause", "absent", "acknowledged"}

type rejectedFlags struct {
	acknowledge bool
	export      exportFlags
}

func (a *app) newRejectedCommand() *cobra.Command {
	const short = "List every row that could not be corrected or stored, with the reason"
	const example = "  onesource rejected --xlsx rejected.xlsx\n  onesource rejected --acknowledge --only erp.orders"
	var flags rejectedFlags
	command := a.newCommand("rejected", short, example, func(ctx context.Context) error {
		return a.runRejected(ctx, flags)
	})
	command.Flags().BoolVar(&flags.acknowledge, "acknowledge", false,
		"mark the listed rows as known, so that they fail neither verify nor an alert until their cause changes")
	flags.export.addTo(command)
	return command
}

func (a *app) runRejected(ctx context.Context, flags rejectedFlags) error {
	scopes, err := a.loadScopes()
	if err != nil {
		return err
	}
	var rowCount, acknowledgedCount int64
	err = a.exportList(flags.export, rejectedHeader, func(writeRow rowWriter) error {
		addElement := a.out.beginArray[plan.RejectedRow]("rejected")
		return visitRejected(ctx, scopes, flags.acknowledge, func(row plan.RejectedRow) error {
			rowCount++
			note := ""
			if row.IsAcknowledged {
				acknowledgedCount++
				note = "  (acknowledged)"
			}
			addElement(row)
			if !flags.export.isSet() {
				a.out.printLine("%s %s  %s  %s%s",
					row.Kind, row.Target, display.EscapeLine(string(row.Key)), display.EscapeLine(row.Reason), note)
			}
			return writeRow(row.Target, string(row.Kind), string(row.Key), row.Reason,
				strconv.FormatBool(row.IsMissing), strconv.FormatBool(row.IsAcknowledged))
		})
	})
	switch {
	case err != nil:
		return err
	case rowCount > acknowledgedCount:
		return errs.ErrDifferencesFound
	case rowCount > 0:
		a.out.printLine("All %s rejected rows are acknowledged.", humanize.Comma(rowCount))
	default:
		a.out.printLine("No rejected rows.")
	}
	return nil
}

// visitRejected goes on after a scope has failed. With acknowledge, it marks each row that it visits.
func visitRejected(
	ctx context.Context, scopes []*plan.Scope, acknowledge bool, visit func(plan.RejectedRow) error,
) error {
	graphs, failures := mapAppliedScopes(ctx, scopes, func(scope *plan.Scope) (*plan.Graph, error) {
		if acknowledge {
			if err := stream.EnsureMigrated(ctx, scope); err != nil {
				return nil, err
			}
		}
		return scope.BuildGraph(ctx)
	})
	for _, graph := range graphs {
		if graph == nil {
			continue
		}
		visitRows := graph.VisitRejected
		if acknowledge {
			visitRows = graph.AcknowledgeRejected
		}
		failures = errors.Join(failures, visitRows(ctx, visit))
		graph.Close()
	}
	return failures
}
