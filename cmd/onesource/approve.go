package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"onesource/cutover"
	"onesource/internal/approval"
	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/state"
	"onesource/internal/xslices"
)

func (a *app) newApproveCommand() *cobra.Command {
	const short = "Apply master changes that are held for approval"
	const example = "  onesource approve erp-7\n  onesource approve --all"
	var ids []string
	command := a.newCommand("approve [ID...]", short, example, func(ctx context.Context) error {
		return a.runApprove(ctx, ids)
	})
	command.Args = func(_ *cobra.Command, args []string) error {
		ids = args
		if a.all == (len(args) > 0) {
			return errors.New("give either the ids that onesource pending lists, or --all")
		}
		return nil
	}
	command.Flags().BoolVar(&a.all, "all", false, "apply every change that is held now")
	return command
}

func (a *app) runApprove(ctx context.Context, ids []string) error {
	scopes, err := a.loadAllScopes(ctx)
	if err != nil {
		return err
	}
	var holdIDs holdIDsByScope
	if a.all {
		holdIDs, err = listOpenHoldIDs(ctx, scopes)
	} else {
		holdIDs, err = resolveHoldIDs(ctx, scopes, ids)
	}
	if err != nil {
		return err
	}
	results, err := xslices.MapConcurrently(scopes, func(scope *plan.Scope) ([]cutover.ApprovedHold, error) {
		if len(holdIDs[scope]) == 0 {
			return nil, nil
		}
		return cutover.Approve(ctx, scope, holdIDs[scope])
	})
	approved := slices.Concat(results...)
	a.out.writeArray("approved", approved)
	for _, hold := range approved {
		if hold.HasEnded {
			a.out.printLine("%s: no longer held; it was approved, or the master's rows have changed again", hold.ID)
			continue
		}
		a.out.printLine("%s: approved, for %s rows", hold.ID, humanize.Comma(hold.RowCount))
	}
	if len(approved) == 0 && err == nil {
		a.out.printLine("No master change is held.")
	}
	return err
}

type holdIDsByScope map[*plan.Scope][]int64

func listOpenHoldIDs(ctx context.Context, scopes []*plan.Scope) (holdIDsByScope, error) {
	holdIDs := holdIDsByScope{}
	err := visitPending(ctx, scopes, func(scope *plan.Scope, pending approval.Pending) error {
		holdIDs[scope] = append(holdIDs[scope], pending.GetHoldID())
		return nil
	})
	return holdIDs, err
}

// resolveHoldIDs accepts the id of a hold that has ended, so that an interrupted approval can be repeated.
func resolveHoldIDs(ctx context.Context, scopes []*plan.Scope, ids []string) (holdIDsByScope, error) {
	holdIDs := holdIDsByScope{}
	for _, id := range ids {
		scope, holdID := parseHoldID(scopes, id)
		var stored state.Approval
		if scope != nil {
			loaded, err := scope.LoadState(ctx)
			if err == nil && loaded.InstanceID != "" {
				stored, err = scope.Store.ReadApproval(ctx)
			}
			if err != nil {
				return nil, err
			}
		}
		if holdID < 1 || holdID > stored.LastHoldID {
			return nil, errs.NewProblem("", "List the held changes with onesource pending.",
				"no change has the id %s", id)
		}
		holdIDs[scope] = append(holdIDs[scope], holdID)
	}
	return holdIDs, nil
}

// parseHoldID returns nil if id names none of scopes. The number alone is an id if there is one scope.
func parseHoldID(scopes []*plan.Scope, id string) (*plan.Scope, int64) {
	for _, scope := range scopes {
		number, hasName := strings.CutPrefix(id, scope.Name+"-")
		holdID, err := strconv.ParseInt(number, 10, 64)
		if err == nil && (hasName || len(scopes) == 1) {
			return scope, holdID
		}
	}
	return nil, 0
}
