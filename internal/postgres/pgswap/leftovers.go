package pgswap

import (
	"context"
	"errors"
	"strings"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/xslices"
)

// ErrLeftoverLocked is a transient error for a caller that cannot continue until the leftovers are dropped.
var ErrLeftoverLocked = errors.New("a materialized view that an earlier swap left is locked")

// leftover is a row of sql/list_leftovers.sql.
type leftover struct {
	SQL string
	// CallerHorizon is the transaction that retired a routine. Only an older statement can still call the routine.
	CallerHorizon string
}

// DropAllLeftovers drops the job's retired originals, and the successors that no swap has promoted.
// It returns false if one is locked. It makes a concurrent swap fail.
func DropAllLeftovers(ctx context.Context, backend *pgstate.Backend) (isDropped bool, err error) {
	return dropLeftovers(ctx, backend, 0)
}

// DropLeftovers is DropAllLeftovers, but keeps the successors that do not depend on the shadow table of pair.
func DropLeftovers(ctx context.Context, backend *pgstate.Backend, pair Pair) (isDropped bool, err error) {
	return dropLeftovers(ctx, backend, pair.ShadowTarget.ID)
}

func dropLeftovers(ctx context.Context, backend *pgstate.Backend, shadowOID uint32) (isDropped bool, err error) {
	leftovers, err := postgres.QueryCatalog[leftover](ctx, backend.DB, renderStatic("list_leftovers"),
		formatNamePrefix(backend, retiredInfix), formatNamePrefix(backend, successorInfix),
		postgres.FormatOID(shadowOID))
	if err != nil || len(leftovers) == 0 {
		return err == nil, err
	}
	if err := waitForCallers(ctx, backend, leftovers); err != nil {
		return false, err
	}
	statements := xslices.Map(leftovers, func(l leftover) string { return l.SQL })
	return ExecWithLockTimeout(ctx, backend, strings.Join(statements, ";\n"))
}

// waitForCallers lets the statements that the swap blocked start executing, as a call takes no lock on its routine.
// The wait is bounded, as an older snapshot may belong to a long transaction that calls none.
func waitForCallers(ctx context.Context, backend *pgstate.Backend, leftovers []leftover) error {
	const callerTimeout = 2 * time.Second
	waitCtx, cancel := context.WithTimeout(ctx, callerTimeout)
	defer cancel()
	isAwaited := map[string]bool{"": true}
	for _, object := range leftovers {
		if isAwaited[object.CallerHorizon] {
			continue
		}
		isAwaited[object.CallerHorizon] = true
		query := renderStatic("list_old_snapshots")
		err := backend.DB.WaitForTransactions(waitCtx, "dropping retired routines", query, object.CallerHorizon)
		if err != nil && waitCtx.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}
