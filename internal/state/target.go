package state

import (
	"context"
	"time"
)

// Target is the stored status of a table or index that the job writes.
type Target struct {
	ID           string
	IsBackfilled bool
	// LastError is empty unless writes to the target are failing.
	LastError string
	// RowCount and CompletedChunkCount measure the backfill.
	RowCount            int64
	CompletedChunkCount int64
	// VerifiedAt is in Unix microseconds, or zero if the target was never verified.
	VerifiedAt      int64
	DifferenceCount int64
}

// ListTargets returns the job's targets, ordered by id.
func (s *Store) ListTargets(ctx context.Context) ([]Target, error) {
	const sql = `
		SELECT id, is_backfilled, last_error, row_count, verified_at, difference_count,
		       (SELECT count(*) FROM @chunks WHERE target = id)
		FROM @target_status
		ORDER BY id`
	scanTarget := func(scan ScanFunc, row *Target) error {
		return scan(&row.ID, &row.IsBackfilled, &row.LastError, &row.RowCount, &row.VerifiedAt, &row.DifferenceCount,
			&row.CompletedChunkCount)
	}
	return s.queryAll(ctx, scanTarget, sql)
}

// AddTarget adds a target, unless it exists.
func (s *Store) AddTarget(ctx context.Context, tx Querier, targetID string, isBackfilled bool) error {
	sql := s.IgnoreDuplicates(`INSERT INTO @target_status VALUES (?, ?, NULL, 0, '', 0, 0)`)
	return s.exec(ctx, tx, sql, targetID, isBackfilled)
}

// DeleteTarget deletes a target with its fingerprints, chunks, queue, rejected rows and reverse indexes.
func (s *Store) DeleteTarget(ctx context.Context, tx Querier, targetID string) error {
	for _, sql := range []string{
		`DELETE FROM @target_status WHERE id = ?`,
		`DELETE FROM @fingerprints WHERE target = ?`,
		`DELETE FROM @chunks WHERE target = ?`,
		`DELETE FROM @queued_keys WHERE target = ?`,
		`DELETE FROM @rejects WHERE target = ?`,
		`DELETE FROM @acknowledgements WHERE target = ?`,
	} {
		if err := s.exec(ctx, tx, sql, targetID); err != nil {
			return err
		}
	}
	return s.deleteReverseIndexes(ctx, tx, targetID)
}

// SaveTargetError records why writes to a target are failing. An empty message clears the error.
func (s *Store) SaveTargetError(ctx context.Context, targetID, message string) error {
	const sql = `UPDATE @target_status SET last_error = ? WHERE id = ? AND last_error <> ?`
	return s.ExecFenced(ctx, sql, message, targetID, message)
}

// SaveVerification records the result of a verification, with the current time.
func (s *Store) SaveVerification(ctx context.Context, targetID string, differenceCount int64) error {
	const sql = `UPDATE @target_status SET verified_at = ?, difference_count = ? WHERE id = ?`
	return s.ExecFenced(ctx, sql, time.Now().UnixMicro(), differenceCount, targetID)
}

// Fingerprint is a digest of the definitions of one database's tables, as a target last saw them.
type Fingerprint struct{ TargetID, DB, Digest string }

// RequestResync makes the next runner schedule a full resync of a target, whose corrections have reason.
// It replaces the fingerprint of the business database by that reason, which equals no digest.
func (s *Store) RequestResync(ctx context.Context, tx Querier, targetID string, reason Reason) error {
	return s.SaveFingerprint(ctx, tx, Fingerprint{TargetID: targetID, DB: s.DB, Digest: string(reason)})
}

// GetResyncReason returns the reason that RequestResync stored, or "" for any other fingerprint.
func (f Fingerprint) GetResyncReason() Reason {
	if reason := Reason(f.Digest); reason == ReasonJobEdit || reason == ReasonCutover {
		return reason
	}
	return ""
}

// ListFingerprints returns the fingerprints of all targets.
func (s *Store) ListFingerprints(ctx context.Context) ([]Fingerprint, error) {
	scanFingerprint := func(scan ScanFunc, row *Fingerprint) error { return scan(&row.TargetID, &row.DB, &row.Digest) }
	return s.queryAll(ctx, scanFingerprint, `SELECT target, db, fingerprint FROM @fingerprints`)
}

// SaveFingerprint inserts or replaces a fingerprint.
func (s *Store) SaveFingerprint(ctx context.Context, tx Querier, fingerprint Fingerprint) error {
	const deleteSQL = `DELETE FROM @fingerprints WHERE target = ? AND db = ?`
	const insertSQL = `INSERT INTO @fingerprints VALUES (?, ?, ?)`
	if err := s.exec(ctx, tx, deleteSQL, fingerprint.TargetID, fingerprint.DB); err != nil {
		return err
	}
	return s.exec(ctx, tx, insertSQL, fingerprint.TargetID, fingerprint.DB, fingerprint.Digest)
}
