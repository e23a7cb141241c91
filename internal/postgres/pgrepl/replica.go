package pgrepl

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"onesource/internal/errs"
	"onesource/internal/health"
	"onesource/internal/postgres"
	"onesource/internal/retry"
)

// On a physical replica, a slot decodes only WAL that has been replayed, so each commit that it sends is visible.

const (
	firstReplicaLogDelay  = 2 * time.Second
	maxReplicaLogInterval = 30 * time.Second
)

var (
	checkReplicaSQL      = renderFixed("check_replica")
	nextTransactionIDSQL = renderFixed("next_transaction_id")
)

// checkReplica runs no query on a primary, as a managed service may not support pg_stat_wal_receiver.
func (s *Source) checkReplica(ctx context.Context) error {
	if !s.db.IsReplica() {
		return nil
	}
	return s.db.QueryProblems(ctx, checkReplicaSQL)
}

// createReplicaSlot blocks until the primary has logged its running transactions, and those have ended.
// It exports no snapshot, which a recovery conflict could cancel, or which would hold back VACUUM on the primary.
func (s *Source) createReplicaSlot(
	ctx context.Context, conn postgres.Conn,
) (pglogrepl.CreateReplicationSlotResult, error) {
	stopLogging := s.logWhileWaiting(ctx, "replication slot creation is waiting for the primary to log its "+
		"running transactions, and for those to end", "on an idle primary, run SELECT pg_log_standby_snapshot()")
	defer stopLogging()
	options := pglogrepl.CreateReplicationSlotOptions{
		Mode:           pglogrepl.LogicalReplication,
		SnapshotAction: "NOEXPORT_SNAPSHOT",
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, conn.PgConn(), s.slot, "pgoutput", options)
	// No query on a replica shows the primary's wal_level.
	if serverErr, ok := errors.AsType[*pgconn.PgError](err); ok && strings.Contains(serverErr.Message, "wal_level") {
		const hint = "Set wal_level = logical on the primary and on the replica, and restart them. " +
			"Or give the database poll, as in poll: 1m."
		return slot, errs.NewProblem(s.db.Name, hint, "%s", postgres.FormatServerError(serverErr))
	}
	return slot, conn.ClassifyError(err)
}

// waitForPrimaryWriters waits for every transaction in the replayed WAL, as a replica does not know which tables one
// has written.
func (s *Source) waitForPrimaryWriters(ctx context.Context) error {
	nextID, err := postgres.QueryUint(ctx, s.db, nextTransactionIDSQL)
	if err != nil {
		return err
	}
	stopLogging := s.logWhileWaiting(ctx, "waiting for transactions on the primary to end",
		fmt.Sprintf("they have a backend_xid before %d in its pg_stat_activity", uint32(nextID)))
	defer stopLogging()
	return retry.Poll(ctx, slotPollInterval, func() (bool, error) {
		oldestID, err := postgres.QueryUint(ctx, s.db, "SELECT txid_snapshot_xmin(txid_current_snapshot())")
		return oldestID >= nextID, err
	})
}

// logWhileWaiting logs message at growing intervals, until stop is called.
func (s *Source) logWhileWaiting(ctx context.Context, message, hint string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		intervals := retry.NewBackoff(firstReplicaLogDelay, maxReplicaLogInterval)
		for retry.Sleep(ctx, intervals.NextBackOff()) == nil {
			slog.WarnContext(ctx, message, "db", s.db.Name, "hint", hint)
		}
	}()
	return cancel
}

// diagnoseReplay finds a replica whose replay is paused.
func (s *Source) diagnoseReplay(ctx context.Context) (health.Stall, error) {
	const query = "SELECT CASE WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() END"
	isPaused, err := postgres.QueryValue(ctx, s.db, query)
	if isPaused != "t" {
		return health.Stall{}, err
	}
	const format = "WAL replay is paused on the physical replica %s; run SELECT pg_wal_replay_resume() there"
	return health.NewStall(health.SourceFailing, format, s.db.Name), nil
}

// directFixesToPrimary tells the DBA on which server to run the statement of each of findings.
func (s *Source) directFixesToPrimary(findings error) error {
	for _, finding := range errs.Flatten(findings) {
		if problem, ok := errors.AsType[*errs.Problem](finding); ok && problem.SQL != "" && s.db.IsReplica() {
			problem.Hint += " Run the statement on the primary, as this server is a physical replica."
		}
	}
	return findings
}
