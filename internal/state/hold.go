package state

import (
	"context"
	"encoding/json"
)

// Hold is one change of a master database whose values are kept out of the mirrors.
type Hold struct {
	ID int64
	// DB is the master's database.
	DB string
	// TransactionID is zero for the differences that a full resync found.
	TransactionID int64
	// IsOpen is set once the hold needs an approval. Until then its rows are still being counted.
	IsOpen bool
	// NeedsApproval is set if the hold must be opened even if its rows are within the limit.
	NeedsApproval bool
	// CommitTime is in Unix microseconds.
	CommitTime int64
	// LiveRowCount counts the rows that the change would alter, and MasterRowCount its held rows.
	LiveRowCount   int64
	MasterRowCount int64
	// Mirrors describes the held rows, by mirror id, so that listing them needs no master.
	Mirrors map[string]MirrorLabel
}

// MirrorLabel names a mirror's master table, and the master's column or expression for each value of a row.
type MirrorLabel struct {
	Master  string   `json:"master"`
	Columns []string `json:"columns"`
}

const selectHolds = `
	SELECT id, db, transaction_id, is_open, needs_approval, commit_time, live_row_count, master_row_count, mirrors
	FROM @holds `

func scanHold(scan ScanFunc, hold *Hold) error {
	var mirrors []byte
	err := scan(&hold.ID, &hold.DB, &hold.TransactionID, &hold.IsOpen, &hold.NeedsApproval, &hold.CommitTime,
		&hold.LiveRowCount, &hold.MasterRowCount, &mirrors)
	if err != nil {
		return err
	}
	return json.Unmarshal(mirrors, &hold.Mirrors)
}

// VisitOpenHolds visits the holds that need an approval, oldest first. State of format 1 has none.
func (s *Store) VisitOpenHolds(ctx context.Context, visit func(Hold) error) error {
	if s.NeedsMigration() {
		return nil
	}
	return s.visitAll(ctx, scanHold, visit, selectHolds+`WHERE is_open ORDER BY id`)
}

// FindHold returns false if the hold has ended.
func (s *Store) FindHold(ctx context.Context, id int64) (Hold, bool, error) {
	holds, err := s.queryAll(ctx, scanHold, selectHolds+`WHERE id = ?`, id)
	if len(holds) == 0 {
		return Hold{}, false, err
	}
	return holds[0], true, nil
}

// FindTransactionHolds returns the holds to which further rows of transactionIDs of db belong, by transaction id.
// An open hold of a full resync takes none, as those come from another resync.
func (s *Store) FindTransactionHolds(ctx context.Context, db string, transactionIDs []int64) (map[int64]Hold, error) {
	const condition = `WHERE db = ? AND NOT (transaction_id = 0 AND is_open) AND transaction_id IN `
	holds := map[int64]Hold{}
	addHold := func(hold Hold) error {
		holds[hold.TransactionID] = hold
		return nil
	}
	err := forEachInList(db, transactionIDs, func(list string, args []any) error {
		return s.visitAll(ctx, scanHold, addHold, selectHolds+condition+list, args...)
	})
	return holds, err
}

// HoldCounts summarizes the holds of a business database.
type HoldCounts struct {
	// Total includes the holds that are not open yet.
	Total int64
	Open  int64
	// LiveRows counts the rows that the open holds would alter.
	LiveRows int64
}

// CountHolds reads no held row.
func (s *Store) CountHolds(ctx context.Context) (HoldCounts, error) {
	const sql = `
		SELECT count(*), count(CASE WHEN is_open THEN 1 END),
		       coalesce(sum(CASE WHEN is_open THEN live_row_count END), 0)
		FROM @holds`
	var counts HoldCounts
	if s.NeedsMigration() {
		return counts, nil
	}
	scanCounts := func(scan ScanFunc) error { return scan(&counts.Total, &counts.Open, &counts.LiveRows) }
	err := s.queryRows(ctx, scanCounts, sql)
	return counts, err
}

// AddHolds inserts holds with counts of zero, which UpdateHeldRows maintains.
func (s *Store) AddHolds(ctx context.Context, tx Querier, holds []Hold) error {
	listValues := func(hold Hold) []any {
		mirrors, _ := json.Marshal(hold.Mirrors) // cannot fail: it holds only strings
		return []any{
			hold.ID, hold.DB, hold.TransactionID, hold.IsOpen, hold.NeedsApproval, hold.CommitTime, 0, 0, mirrors,
		}
	}
	return forEachValuesList(holds, listValues, func(list string, args []any) error {
		return s.exec(ctx, tx, `INSERT INTO @holds VALUES `+list, args...)
	})
}

// RequireApproval sets a hold's NeedsApproval.
func (s *Store) RequireApproval(ctx context.Context, tx Querier, id int64) error {
	return s.exec(ctx, tx, `UPDATE @holds SET needs_approval = true WHERE id = ?`, id)
}

// OpenHold makes a hold wait for an approval, with at least minLiveRowCount rows. It deletes one that has no rows.
func (s *Store) OpenHold(ctx context.Context, tx Querier, id, minLiveRowCount int64) error {
	const sql = `UPDATE @holds SET is_open = true, live_row_count = greatest(live_row_count, ?) WHERE id = ?`
	if err := s.exec(ctx, tx, sql, minLiveRowCount, id); err != nil {
		return err
	}
	return s.deleteEmptyHolds(ctx, tx)
}

// DeleteHold deletes a hold with its rows.
func (s *Store) DeleteHold(ctx context.Context, tx Querier, id int64) error {
	if err := s.exec(ctx, tx, `DELETE FROM @held_rows WHERE hold = ?`, id); err != nil {
		return err
	}
	return s.exec(ctx, tx, `DELETE FROM @holds WHERE id = ?`, id)
}

func (s *Store) deleteEmptyHolds(ctx context.Context, tx Querier) error {
	return s.exec(ctx, tx, `DELETE FROM @holds WHERE is_open AND master_row_count = 0`)
}
