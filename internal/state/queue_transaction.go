package state

import "context"

// QueuedTransaction summarizes the entries of one source transaction in the queue of one target.
type QueuedTransaction struct {
	ID       int64
	TargetID string
	KeyCount int
	// FirstEntryID and LastEntryID are equal if there is one entry.
	FirstEntryID int64
	LastEntryID  int64
	HasResync    bool
}

// ListQueuedTransactions summarizes the queues of targetIDs from a single snapshot, in the order of the first entries.
func (s *Store) ListQueuedTransactions(ctx context.Context, targetIDs []string) ([]QueuedTransaction, error) {
	sql := `
		SELECT transaction_id, target, sum(key_count), min(id), max(id), min(input) = -1
		FROM @queued_keys
		WHERE target IN (` + formatList("?", len(targetIDs)) + `)
		GROUP BY transaction_id, target
		ORDER BY min(id)`
	scanTransaction := func(scan ScanFunc, row *QueuedTransaction) error {
		return scan(&row.ID, &row.TargetID, &row.KeyCount, &row.FirstEntryID, &row.LastEntryID, &row.HasResync)
	}
	return s.queryAll(ctx, scanTransaction, sql, appendArgs(nil, targetIDs)...)
}

// VisitQueueEntries visits the entries of targetIDs whose ids are from firstID to lastID, in no order.
func (s *Store) VisitQueueEntries(
	ctx context.Context, targetIDs []string, firstID, lastID int64, visit func(QueueEntry) error,
) error {
	// The condition on bulk lets the server use the whole primary key.
	sql := selectQueueEntries +
		`WHERE id BETWEEN ? AND ? AND bulk IN (false, true) AND target IN (` + formatList("?", len(targetIDs)) + `)`
	return s.visitAll(ctx, scanQueueEntry, visit, sql, appendArgs([]any{firstID, lastID}, targetIDs)...)
}
