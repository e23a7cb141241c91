package state

import (
	"context"

	"github.com/zeebo/xxh3"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// Acknowledgements is the set of a target's rejections that are marked as known. Each holds only for one reason.
type Acknowledgements struct {
	hashes map[uint64]struct{}
}

func hashRejection(keyHash, reason string) uint64 { return xxh3.HashString(keyHash + reason) }

// Contains reports whether the row with key is acknowledged for reason.
func (a Acknowledgements) Contains(key schema.Key, reason string) bool {
	_, ok := a.hashes[hashRejection(hashKey(key), reason)]
	return ok
}

// ReadAcknowledgements returns those of one target. State of format 1 has none.
func (s *Store) ReadAcknowledgements(ctx context.Context, targetID string) (Acknowledgements, error) {
	acknowledged := Acknowledgements{hashes: map[uint64]struct{}{}}
	if s.NeedsMigration() {
		return acknowledged, nil
	}
	addRow := func(scan ScanFunc) error {
		var keyHash string
		var reason []byte
		err := scan(&keyHash, &reason)
		acknowledged.hashes[hashRejection(keyHash, string(reason))] = struct{}{}
		return err
	}
	err := s.queryRows(ctx, addRow, `SELECT key_hash, cause FROM @acknowledgements WHERE target = ?`, targetID)
	return acknowledged, err
}

// AcknowledgeRows marks rows as known, for their present reasons. It is idempotent, and is not fenced.
func (s *Store) AcknowledgeRows(ctx context.Context, targetID string, rows []schema.RejectedRow) error {
	hashes := xslices.Map(schema.ListRejectedKeys(rows), hashKey)
	err := forEachInList(targetID, hashes, func(list string, args []any) error {
		return s.exec(ctx, s.Backend, `DELETE FROM @acknowledgements WHERE target = ? AND key_hash IN `+list, args...)
	})
	if err != nil {
		return err
	}
	listValues := func(row schema.RejectedRow) []any { return []any{targetID, hashKey(row.Key), []byte(row.Reason)} }
	return forEachValuesList(rows, listValues, func(list string, args []any) error {
		return s.exec(ctx, s.Backend, s.IgnoreDuplicates(`INSERT INTO @acknowledgements VALUES `+list), args...)
	})
}

// deleteOutdatedAcknowledgements deletes those of keys that are no longer rejected for the same reason, so that a
// rejection which returns is reported again.
func (s *Store) deleteOutdatedAcknowledgements(
	ctx context.Context, tx Querier, targetID string, keys []schema.Key,
) error {
	const sql = `
		DELETE FROM @acknowledgements
		WHERE NOT EXISTS (
		    SELECT 1 FROM @rejects r
		    WHERE r.target = @acknowledgements.target AND r.key_hash = @acknowledgements.key_hash
		      AND r.cause = @acknowledgements.cause)
		  AND target = ? AND key_hash IN `
	return forEachInList(targetID, xslices.Map(keys, hashKey), func(list string, args []any) error {
		return s.exec(ctx, tx, sql+list, args...)
	})
}

func (s *Store) countAcknowledgedRows(ctx context.Context, targetID string) (int64, error) {
	const sql = `SELECT count(*) FROM @acknowledgements JOIN @rejects USING (target, key_hash, cause) WHERE target = ?`
	var rowCount int64
	err := s.queryRows(ctx, func(scan ScanFunc) error { return scan(&rowCount) }, sql, targetID)
	return rowCount, err
}
