package pgswap

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/retry"
)

// horizonTable holds one marker row. Once VACUUM has removed it, no snapshot predates the marker's deletion.
type horizonTable struct {
	backend *pgstate.Backend
	name    string
}

func newHorizonTable(backend *pgstate.Backend) horizonTable {
	return horizonTable{backend: backend, name: backend.QualifyName("horizon")}
}

// renderStatement renders one of the sql/horizon_*.sql templates.
func (h horizonTable) renderStatement(name string) string {
	return templates.Render(name, struct{ Table, ResetGrants string }{
		Table:       h.name,
		ResetGrants: h.backend.BuildResetGrants(h.name),
	})
}

// WaitForOldSnapshots waits until no snapshot predates the call, on the primary or on a physical replica.
// It locks none of the user's tables.
//
// It deletes a marker row, and vacuums until that is removed. A replica with hot_standby_feedback holds the vacuum
// back until its older snapshots have ended. Any other replica cancels them when it replays the vacuum.
func WaitForOldSnapshots(ctx context.Context, backend *pgstate.Backend) error {
	table := newHorizonTable(backend)
	// The insert commits first: removing a row that was never visible would cause no recovery conflict.
	if err := backend.ExecDDL(ctx, table.renderStatement("horizon_create")); err != nil {
		return err
	}
	xid, err := table.deleteMarker(ctx)
	if err != nil {
		return err
	}
	if err := backend.DB.WaitForTransactions(ctx, swapTask, renderStatic("list_old_snapshots"), xid); err != nil {
		return err
	}
	if err := table.waitForVacuum(ctx, xid); err != nil {
		return err
	}
	return DropHorizonTable(ctx, backend)
}

// DropHorizonTable removes the table that an interrupted WaitForOldSnapshots left, if there is one.
func DropHorizonTable(ctx context.Context, backend *pgstate.Backend) error {
	table := newHorizonTable(backend)
	existingName, err := postgres.QueryValue(ctx, backend.DB, "SELECT to_regclass($1)", table.name)
	if err != nil {
		return err
	}
	if existingName == "" {
		return nil
	}
	return backend.ExecDDL(ctx, table.renderStatement("horizon_drop"))
}

// deleteMarker returns the id of the deleting transaction.
func (h horizonTable) deleteMarker(ctx context.Context) (string, error) {
	var xid string
	err := h.backend.RunTx(ctx, pgstate.TxOptions{Durable: true}, func(conn postgres.Conn) error {
		var err error
		xid, err = postgres.QueryValue(ctx, conn, h.renderStatement("horizon_delete"))
		return err
	})
	return xid, err
}

// vacuumMarker reports whether VACUUM has removed the row that transaction xid deleted.
func (h horizonTable) vacuumMarker(ctx context.Context, xid string) (isRemoved bool, err error) {
	if _, err := h.backend.DB.ExecScript(ctx, h.renderStatement("horizon_vacuum")); err != nil {
		return false, err
	}
	const query = "SELECT age(relfrozenxid) < age($2::xid) FROM pg_class WHERE oid = $1::regclass"
	value, err := postgres.QueryValue(ctx, h.backend.DB, query, h.name, xid)
	return value == "t", err
}

// replicaState is the row of sql/read_replicas.sql.
type replicaState struct {
	MayExist bool   `json:"may_exist"`
	Blockers string `json:"blockers"`
}

// waitForVacuum repeats vacuumMarker until it succeeds. On a server with no sign of a replica, it tries only once.
func (h horizonTable) waitForVacuum(ctx context.Context, xid string) error {
	const maxPollInterval = 250 * time.Millisecond
	const logInterval = 15 * time.Second
	blockers := ""
	nextLogTime := time.Now().Add(time.Second)
	err := retry.Poll(ctx, maxPollInterval, func() (bool, error) {
		isRemoved, err := h.vacuumMarker(ctx, xid)
		if err != nil {
			return false, err
		}
		if isRemoved {
			return true, nil
		}
		rows, err := postgres.QueryCatalog[replicaState](ctx, h.backend.DB, renderStatic("read_replicas"), xid)
		if err != nil {
			return false, err
		}
		blockers = rows[0].Blockers
		if time.Now().After(nextLogTime) {
			slog.WarnContext(ctx, "waiting for older snapshots on physical replicas to end",
				"db", h.backend.DB.Name, "task", swapTask, "blockers", blockers)
			nextLogTime = time.Now().Add(logInterval)
		}
		return !rows[0].MayExist, nil
	})
	if err != nil && blockers != "" {
		return fmt.Errorf("%s was still waiting for %s: %w", swapTask, blockers, err)
	}
	return err
}
