package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// HeldRow is one hold's change to one master row. It holds the values in which Old and New differ, so several holds
// can each have other columns of a row.
type HeldRow struct {
	HoldID   int64
	MirrorID string
	Key      schema.Key
	// Old is nil for an insert, and New for a delete.
	Old, New     schema.Row
	LiveRowCount int64
}

// HoldsColumn reports whether the hold has the value at index. An insert or a delete has them all.
func (r HeldRow) HoldsColumn(index int) bool {
	if r.Old == nil || r.New == nil {
		return true
	}
	return (r.Old[index] == nil) != (r.New[index] == nil) || !bytes.Equal(r.Old[index], r.New[index])
}

const selectHeldRows = `SELECT hold, mirror, row_key, old_values, new_values, live_row_count FROM @held_rows `

func scanHeldRow(scan ScanFunc, row *HeldRow) error {
	var key, oldValues, newValues []byte
	if err := scan(&row.HoldID, &row.MirrorID, &key, &oldValues, &newValues, &row.LiveRowCount); err != nil {
		return err
	}
	row.Key = schema.Key(key)
	return errors.Join(json.Unmarshal(oldValues, &row.Old), json.Unmarshal(newValues, &row.New))
}

// encodeRow keeps NULL apart from an empty value, and bytes that are not UTF-8.
func encodeRow(row schema.Row) []byte {
	encoded, _ := json.Marshal(row) // cannot fail: it holds only bytes
	return encoded
}

// VisitHeldRowsByKey visits what any hold has of the mirror's rows with keys.
func (s *Store) VisitHeldRowsByKey(
	ctx context.Context, mirrorID string, keys []schema.Key, visit func(HeldRow) error,
) error {
	return forEachInList(mirrorID, xslices.Map(keys, hashKey), func(list string, args []any) error {
		return s.visitAll(ctx, scanHeldRow, visit, selectHeldRows+`WHERE mirror = ? AND key_hash IN `+list, args...)
	})
}

// VisitHeldRows visits up to limit rows of a hold, by mirror and in the order of schema.Key.Compare.
func (s *Store) VisitHeldRows(ctx context.Context, holdID, limit int64, visit func(HeldRow) error) error {
	const clauses = `WHERE hold = ? ORDER BY mirror, length(row_key), row_key LIMIT ?`
	return s.visitAll(ctx, scanHeldRow, visit, selectHeldRows+clauses, holdID, limit)
}

// ListHeldRowsAfter returns the page of a hold's rows that follows previous, which is zero for the first page.
// A page ends at limit rows, or once its values reach maxBytes.
func (s *Store) ListHeldRowsAfter(
	ctx context.Context, holdID int64, previous HeldRow, limit, maxBytes int,
) ([]HeldRow, error) {
	const clauses = `WHERE hold = ? AND (mirror, key_hash) > (?, ?) ORDER BY mirror, key_hash LIMIT ?`
	var rows []HeldRow
	byteCount := 0
	addRow := func(row HeldRow) error {
		if byteCount < maxBytes {
			byteCount += row.Old.Size() + row.New.Size()
			rows = append(rows, row)
		}
		return nil
	}
	sql := selectHeldRows + clauses
	err := s.visitAll(ctx, scanHeldRow, addRow, sql, holdID, previous.MirrorID, hashKey(previous.Key), limit)
	return rows, err
}

// HeldRowCounts summarizes the held rows of one mirror.
type HeldRowCounts struct{ MasterRows, LiveRows int64 }

// CountHeldRows counts a master row once for each hold that has it.
func (s *Store) CountHeldRows(ctx context.Context, mirrorID string) (HeldRowCounts, error) {
	const sql = `SELECT count(*), coalesce(sum(live_row_count), 0) FROM @held_rows WHERE mirror = ?`
	var counts HeldRowCounts
	scanCounts := func(scan ScanFunc) error { return scan(&counts.MasterRows, &counts.LiveRows) }
	err := s.queryRows(ctx, scanCounts, sql, mirrorID)
	return counts, err
}

// HasHeldRows reports whether any hold has a row of the mirror.
func (s *Store) HasHeldRows(ctx context.Context, mirrorID string) (bool, error) {
	if s.NeedsMigration() {
		return false, nil
	}
	holdIDs, err := s.queryAll(ctx, scanValue[int64], `SELECT hold FROM @held_rows WHERE mirror = ? LIMIT 1`, mirrorID)
	return len(holdIDs) > 0, err
}

// UpdateHeldRows deletes removed, inserts added, and updates the counts of their holds. An open hold ends with its
// last row.
func (s *Store) UpdateHeldRows(ctx context.Context, tx Querier, removed, added []HeldRow) error {
	if err := s.deleteHeldRows(ctx, tx, removed); err != nil {
		return err
	}
	listValues := func(row HeldRow) []any {
		return []any{
			row.HoldID, row.MirrorID, hashKey(row.Key), []byte(row.Key),
			encodeRow(row.Old), encodeRow(row.New), row.LiveRowCount,
		}
	}
	err := forEachValuesList(added, listValues, func(list string, args []any) error {
		return s.exec(ctx, tx, `INSERT INTO @held_rows VALUES `+list, args...)
	})
	if err != nil {
		return err
	}
	deltas := map[int64]HeldRowCounts{}
	addDeltas := func(rows []HeldRow, sign int64) {
		for _, row := range rows {
			delta := deltas[row.HoldID]
			delta.MasterRows += sign
			delta.LiveRows += sign * row.LiveRowCount
			deltas[row.HoldID] = delta
		}
	}
	addDeltas(removed, -1)
	addDeltas(added, 1)
	return s.addHoldCounts(ctx, tx, deltas)
}

func (s *Store) deleteHeldRows(ctx context.Context, tx Querier, rows []HeldRow) error {
	type group struct {
		holdID   int64
		mirrorID string
	}
	hashesByGroup := map[group][]string{}
	for _, row := range rows {
		id := group{holdID: row.HoldID, mirrorID: row.MirrorID}
		hashesByGroup[id] = append(hashesByGroup[id], hashKey(row.Key))
	}
	for id, hashes := range hashesByGroup {
		err := forEachInList(id.mirrorID, hashes, func(list string, args []any) error {
			sql := `DELETE FROM @held_rows WHERE mirror = ? AND key_hash IN ` + list + ` AND hold = ?`
			return s.exec(ctx, tx, sql, append(args, id.holdID)...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) addHoldCounts(ctx context.Context, tx Querier, deltas map[int64]HeldRowCounts) error {
	const sql = `UPDATE @holds SET master_row_count = master_row_count + ?, live_row_count = live_row_count + ?
		WHERE id = ?`
	for holdID, delta := range deltas {
		if err := s.exec(ctx, tx, sql, delta.MasterRows, delta.LiveRows, holdID); err != nil {
			return err
		}
	}
	if len(deltas) == 0 {
		return nil
	}
	return s.deleteEmptyHolds(ctx, tx)
}

// DeleteMirrorHeldRows deletes what the holds have of a mirror that is dropped.
func (s *Store) DeleteMirrorHeldRows(ctx context.Context, tx Querier, mirrorID string) error {
	const sql = `SELECT hold, -count(*), -sum(live_row_count) FROM @held_rows WHERE mirror = ? GROUP BY hold`
	deltas := map[int64]HeldRowCounts{}
	addDelta := func(scan ScanFunc) error {
		var holdID int64
		var delta HeldRowCounts
		err := scan(&holdID, &delta.MasterRows, &delta.LiveRows)
		deltas[holdID] = delta
		return err
	}
	if err := tx.Query(ctx, addDelta, s.ExpandTableNames(sql), mirrorID); err != nil {
		return err
	}
	if err := s.exec(ctx, tx, `DELETE FROM @held_rows WHERE mirror = ?`, mirrorID); err != nil {
		return err
	}
	return s.addHoldCounts(ctx, tx, deltas)
}
