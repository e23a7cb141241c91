package pgrepl

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/retry"
	"onesource/internal/source"
)

const (
	slotPollInterval = 100 * time.Millisecond
	// slotReadTimeout is how long a reader waits for an active slot before it reports the holder, and tries again.
	slotReadTimeout = 3 * time.Second
	// SlotReleaseTimeout exceeds the wal_sender_timeout after which the server releases the slot of a frozen reader.
	SlotReleaseTimeout = 15 * time.Second
)

var (
	slotStatusSQL    = renderFixed("slot_status")
	slotRetentionSQL = renderFixed("slot_retention")
	currentLSNSQL    = renderFixed("current_lsn")
)

// slotStatus is the result of sql/slot_status.sql.
type slotStatus struct {
	IsActive      bool
	IsInvalidated bool
	// RestartLSN is where decoding begins, and ConfirmedFlushLSN where sending does.
	RestartLSN        uint64
	ConfirmedFlushLSN uint64
	// ServerFlushLSN is the end of the flushed WAL, or on a replica of the replayed WAL.
	ServerFlushLSN uint64
}

func formatLSN(lsn uint64) string { return pglogrepl.LSN(lsn).String() }

// StartAtSnapshot drops and recreates the replication slot. The snapshot shows exactly the transactions that the slot
// will not send, and lasts until ctx ends. A physical replica gives none.
func (s *Source) StartAtSnapshot(ctx context.Context) (source.Position, source.Snapshot, error) {
	version, err := s.db.ReadVersion(ctx)
	if err != nil {
		return source.Position{}, "", err
	}
	if err := s.dropSlot(ctx); err != nil {
		return source.Position{}, "", err
	}
	conn, err := s.connectWALSender(ctx)
	if err != nil {
		return source.Position{}, "", err
	}
	defer conn.Close()
	current, err := identifyTimeline(ctx, conn)
	if err != nil {
		return source.Position{}, "", err
	}
	identity, err := s.db.IdentifyConn(ctx, conn)
	if err != nil {
		return source.Position{}, "", err
	}
	if err := s.CheckFence(ctx); err != nil {
		return source.Position{}, "", err
	}
	var slot pglogrepl.CreateReplicationSlotResult
	if identity.IsReplica {
		slot, err = s.createReplicaSlot(ctx, conn)
	} else {
		slot, err = s.createSlot(ctx, conn, version)
	}
	if err != nil {
		return source.Position{}, "", err
	}
	startLSN, err := pglogrepl.ParseLSN(slot.ConsistentPoint)
	if err != nil {
		return source.Position{}, "", err
	}
	token := positionToken{timeline: current, startTime: identity.StartTime}
	token.lastCommit.endLSN = uint64(startLSN)
	position := source.Position{Offset: uint64(startLSN), Token: token.encode()}
	if identity.IsReplica {
		return position, "", nil
	}
	// The slot's snapshot expires with the next command on conn, so it cannot have a keepalive.
	snapshot, err := s.holdSnapshot(ctx, source.Snapshot(slot.SnapshotName))
	return position, snapshot, err
}

// createSlot blocks until every transaction that now has a transaction id has ended.
func (s *Source) createSlot(
	ctx context.Context, conn postgres.Conn, version int,
) (pglogrepl.CreateReplicationSlotResult, error) {
	options := pglogrepl.CreateReplicationSlotOptions{
		Mode:           pglogrepl.LogicalReplication,
		SnapshotAction: "EXPORT_SNAPSHOT",
	}
	if version >= failoverSlotsVersion {
		options.SnapshotAction = "(SNAPSHOT 'export', FAILOVER)"
	}
	stopLogging := s.db.LogBlockers(ctx, conn, "replication slot creation")
	defer stopLogging()
	slot, err := pglogrepl.CreateReplicationSlot(ctx, conn.PgConn(), s.slot, "pgoutput", options)
	return slot, conn.ClassifyError(err)
}

// dropSlot does not let the server wait for the slot, as the drop could then follow a change of leader.
func (s *Source) dropSlot(ctx context.Context) error {
	slot, err := s.waitForInactiveSlot(ctx, SlotReleaseTimeout)
	if err != nil {
		return err
	}
	if slot == nil {
		return nil
	}
	conn, err := s.connectWALSender(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := s.CheckFence(ctx); err != nil {
		return err
	}
	err = pglogrepl.DropReplicationSlot(ctx, conn.PgConn(), s.slot, pglogrepl.DropReplicationSlotOptions{})
	return conn.ClassifyError(err)
}

// waitForInactiveSlot returns nil if the slot does not exist.
// A slot stays active for a moment after its reader has disconnected.
func (s *Source) waitForInactiveSlot(ctx context.Context, timeout time.Duration) (*slotStatus, error) {
	deadline := time.Now().Add(timeout)
	var slots []slotStatus
	err := retry.Poll(ctx, slotPollInterval, func() (bool, error) {
		var err error
		slots, err = postgres.QueryCatalog[slotStatus](ctx, s.db, slotStatusSQL, s.slot)
		if err != nil {
			return false, err
		}
		isActive := len(slots) > 0 && slots[0].IsActive
		if isActive && time.Now().After(deadline) {
			return false, s.newSlotInUseError(ctx)
		}
		return !isActive, nil
	})
	if err != nil {
		return nil, err
	}
	if len(slots) == 0 {
		return nil, nil
	}
	return &slots[0], nil
}

// requireIntactSlot fails with ErrStreamGap unless the slot can send every transaction after savedLSN.
func (s *Source) requireIntactSlot(ctx context.Context, savedLSN uint64) (*slotStatus, error) {
	slot, err := s.waitForInactiveSlot(ctx, slotReadTimeout)
	switch {
	case err != nil:
		return nil, err
	case slot == nil:
		return nil, fmt.Errorf("%w: replication slot %s does not exist", errs.ErrStreamGap, s.slot)
	case slot.IsInvalidated:
		return nil, fmt.Errorf("%w: replication slot %s was invalidated", errs.ErrStreamGap, s.slot)
	case slot.ConfirmedFlushLSN > savedLSN:
		const format = "%w: replication slot %s is at confirmed_flush_lsn %s, beyond the saved LSN %s: " +
			"another client has read it, or the business database has lost transactions"
		return nil, fmt.Errorf(format, errs.ErrStreamGap,
			s.slot, formatLSN(slot.ConfirmedFlushLSN), formatLSN(savedLSN))
	}
	return slot, nil
}

// classifySlotError returns ErrStreamGap for an invalid slot, and for a publication or a WAL segment that is missing
// at the slot's position. It returns other errors unchanged.
func classifySlotError(err error) error {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch serverErr.Code {
	case postgres.ObjectNotInPrerequisiteState, postgres.UndefinedObject, postgres.UndefinedFile:
		return fmt.Errorf("%w: %s", errs.ErrStreamGap, postgres.FormatServerError(serverErr))
	}
	return err
}

// ReadCurrentOffset returns an LSN after every committed transaction. It writes no WAL on an idle server.
func (s *Source) ReadCurrentOffset(ctx context.Context) (uint64, error) {
	return postgres.QueryUint(ctx, s.db, currentLSNSQL)
}

// MeasureRetention measures the WAL since the slot's restart_lsn. It fails with ErrStreamGap if the slot has none.
func (s *Source) MeasureRetention(ctx context.Context, position source.Position) (source.Retention, error) {
	savedLSN := strconv.FormatUint(position.Offset, 10)
	rows, err := postgres.QueryCatalog[source.Retention](ctx, s.db, slotRetentionSQL, s.slot, savedLSN)
	if err != nil {
		return source.Retention{}, err
	}
	if len(rows) == 0 {
		const format = "%w: replication slot %s does not exist or was invalidated"
		return source.Retention{}, fmt.Errorf(format, errs.ErrStreamGap, s.slot)
	}
	return rows[0], nil
}
