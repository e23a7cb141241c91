package state

import (
	"context"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// RejectedRows maps keys to their rejections.
type RejectedRows map[schema.Key]schema.RejectedRow

func (r RejectedRows) add(row schema.RejectedRow) error {
	r[row.Key] = row
	return nil
}

// hashKey returns the substitute for key in the primary key, whose index cannot hold keys of every length.
func hashKey(key schema.Key) string {
	sum := xxh3.HashString128(string(key)).Bytes()
	return hex.EncodeToString(sum[:])
}

// AddRejectedRows records rows as rejected. A row that is already recorded keeps its former reason.
func (s *Store) AddRejectedRows(ctx context.Context, tx Querier, targetID string, rows []schema.RejectedRow) error {
	listValues := func(row schema.RejectedRow) []any {
		return []any{
			targetID, hashKey(row.Key), []byte(row.Key), []byte(row.Reason),
			row.IsConflict, row.IsMissing, row.AttemptHash,
		}
	}
	return forEachValuesList(rows, listValues, func(list string, args []any) error {
		return s.exec(ctx, tx, s.IgnoreDuplicates(`INSERT INTO @rejects VALUES `+list), args...)
	})
}

// DeleteRejectedRows deletes the rejections of keys. It ignores keys that have none.
func (s *Store) DeleteRejectedRows(ctx context.Context, tx Querier, targetID string, keys []schema.Key) error {
	return forEachInList(targetID, xslices.Map(keys, hashKey), func(list string, args []any) error {
		sql := `DELETE FROM @rejects WHERE target = ? AND key_hash IN ` + list
		return s.exec(ctx, tx, s.DeleteByPrimaryKey(sql), args...)
	})
}

// UpdateRejectedRows deletes the rejections of cleared, and then records added.
func (s *Store) UpdateRejectedRows(
	ctx context.Context, tx Querier, targetID string, cleared []schema.Key, added []schema.RejectedRow,
) error {
	if err := s.DeleteRejectedRows(ctx, tx, targetID, cleared); err != nil {
		return err
	}
	if err := s.AddRejectedRows(ctx, tx, targetID, added); err != nil {
		return err
	}
	return s.deleteOutdatedAcknowledgements(ctx, tx, targetID, cleared)
}

// ClearAttemptHashes makes a target retry values that it has already tried for its rejected rows.
func (s *Store) ClearAttemptHashes(ctx context.Context, targetID string) error {
	return s.ExecFenced(ctx, `UPDATE @rejects SET mark = '' WHERE target = ? AND mark <> ''`, targetID)
}

// FindRejectedRows returns the rejections of those of keys that have one.
func (s *Store) FindRejectedRows(ctx context.Context, targetID string, keys []schema.Key) (RejectedRows, error) {
	// A target nearly always has few rejected rows, and then reading them all is cheaper than a lookup of each key.
	firstPage := RejectedRows{}
	if err := s.queryRejectedRows(ctx, firstPage.add, `LIMIT ?`, targetID, pageSize); err != nil {
		return nil, err
	}
	if len(firstPage) == pageSize {
		return s.lookUpRejectedRows(ctx, targetID, keys)
	}
	matches := RejectedRows{}
	if len(firstPage) == 0 {
		return matches, nil
	}
	for _, key := range keys {
		if row, ok := firstPage[key]; ok {
			matches[key] = row
		}
	}
	return matches, nil
}

func (s *Store) lookUpRejectedRows(ctx context.Context, targetID string, keys []schema.Key) (RejectedRows, error) {
	matches := RejectedRows{}
	err := forEachInList(targetID, xslices.Map(keys, hashKey), func(list string, args []any) error {
		return s.queryRejectedRows(ctx, matches.add, `AND key_hash IN `+list, args...)
	})
	return matches, err
}

// VisitRejectedRows visits a target's rejected rows in the order of schema.Key.Compare.
func (s *Store) VisitRejectedRows(ctx context.Context, targetID string, visit func(schema.RejectedRow) error) error {
	return s.queryRejectedRows(ctx, visit, `ORDER BY length(row_key), row_key`, targetID)
}

// VisitConflicts visits up to limit rejected rows that have IsConflict set.
func (s *Store) VisitConflicts(
	ctx context.Context, targetID string, limit int, visit func(schema.RejectedRow) error,
) error {
	return s.queryRejectedRows(ctx, visit, `AND conflict LIMIT ?`, targetID, limit)
}

// queryRejectedRows appends clauses to a query whose first argument is the target's id.
func (s *Store) queryRejectedRows(
	ctx context.Context, visit func(schema.RejectedRow) error, clauses string, args ...any,
) error {
	const sql = `SELECT row_key, cause, conflict, absent, mark FROM @rejects WHERE target = ? `
	visitRow := func(scan ScanFunc) error {
		var row schema.RejectedRow
		var key, reason []byte
		if err := scan(&key, &reason, &row.IsConflict, &row.IsMissing, &row.AttemptHash); err != nil {
			return err
		}
		row.Key = schema.Key(key)
		row.Reason = string(reason)
		return visit(row)
	}
	return s.queryRows(ctx, visitRow, sql+clauses, args...)
}

// RejectedCounts summarizes a target's rejected rows. The other counts are subsets of Total.
type RejectedCounts struct{ Total, Missing, Conflicts, Acknowledged int64 }

// CountRejectedRows counts a target's rejected rows.
func (s *Store) CountRejectedRows(ctx context.Context, targetID string) (RejectedCounts, error) {
	const sql = `
		SELECT count(*), count(CASE WHEN absent THEN 1 END), count(CASE WHEN conflict THEN 1 END)
		FROM @rejects
		WHERE target = ?`
	var counts RejectedCounts
	scanCounts := func(scan ScanFunc) error { return scan(&counts.Total, &counts.Missing, &counts.Conflicts) }
	err := s.queryRows(ctx, scanCounts, sql, targetID)
	if err != nil || counts.Total == 0 || s.NeedsMigration() {
		return counts, err
	}
	counts.Acknowledged, err = s.countAcknowledgedRows(ctx, targetID)
	return counts, err
}
