package pgrepl

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/retry"
	"onesource/internal/source"
)

const visibilityPollInterval = 50 * time.Millisecond

// ExportSnapshot exports a snapshot from a transaction that stays open, on its own connection, until ctx ends.
// A physical replica gives none.
func (s *Source) ExportSnapshot(ctx context.Context) (source.Snapshot, error) {
	if s.db.IsReplica() {
		return "", nil
	}
	return s.holdSnapshot(ctx, "")
}

// WaitUntilVisible polls until a new snapshot shows batch's transactions as committed.
// A commit record reaches the WAL earlier: by seconds, if the commit waits for a synchronous replica.
func (s *Source) WaitUntilVisible(ctx context.Context, batch *source.Batch) error {
	return retry.Poll(ctx, visibilityPollInterval, func() (bool, error) {
		snapshot, err := postgres.QueryValue(ctx, s.db, "SELECT txid_current_snapshot()")
		if err != nil {
			return false, err
		}
		return areAllVisible(snapshot, batch.TransactionIDs)
	})
}

// areAllVisible tests the 32-bit transaction ids of the WAL against a txid_snapshot, whose text is xmin:xmax:xip,...
// with 64-bit ids. It compares modulo 2^32, so it is correct across a wraparound.
func areAllVisible(snapshot string, transactionIDs []uint64) (bool, error) {
	var snapshotIDs []uint32
	for field := range strings.FieldsFuncSeq(snapshot, func(r rune) bool { return r == ':' || r == ',' }) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return false, fmt.Errorf("invalid txid_snapshot %q: %w", snapshot, err)
		}
		snapshotIDs = append(snapshotIDs, uint32(id))
	}
	if len(snapshotIDs) < 2 {
		return false, fmt.Errorf("invalid txid_snapshot %q: it has no xmax", snapshot)
	}
	xmax := snapshotIDs[1]
	isInProgress := map[uint32]bool{}
	for _, id := range snapshotIDs[2:] {
		isInProgress[id] = true
	}
	for _, id := range transactionIDs {
		precedesXmax := int32(uint32(id)-xmax) < 0
		if !precedesXmax || isInProgress[uint32(id)] {
			return false, nil
		}
	}
	return true, nil
}
