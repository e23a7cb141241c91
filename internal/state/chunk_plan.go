package state

import (
	"context"

	"onesource/internal/schema"
)

// ChunkPlan splits a table into the key ranges that schema.MakeKeyRanges derives from Bounds.
type ChunkPlan struct {
	Bounds   []schema.Key
	RowCount int64
	// CompletedChunks holds indexes of key ranges, in no particular order.
	CompletedChunks []int
}

// LoadChunkPlan returns the plan of a target's unfinished backfill, or nil if there is none.
func (s *Store) LoadChunkPlan(ctx context.Context, targetID string) (*ChunkPlan, error) {
	const planSQL = `SELECT chunk_bounds, row_count FROM @target_status WHERE id = ? AND chunk_bounds IS NOT NULL`
	plans, err := s.queryAll(ctx, scanChunkPlan, planSQL, targetID)
	if err != nil || len(plans) == 0 {
		return nil, err
	}
	plan := &plans[0]
	plan.CompletedChunks, err = s.queryAll(ctx, scanValue[int], `SELECT number FROM @chunks WHERE target = ?`, targetID)
	return plan, err
}

func scanChunkPlan(scan ScanFunc, plan *ChunkPlan) error {
	var packedBounds []byte
	err := scan(&packedBounds, &plan.RowCount)
	if err != nil {
		return err
	}
	plan.Bounds, err = schema.UnpackKeys(packedBounds)
	return err
}

// SaveChunkPlan records the bounds and the row count of a backfill.
func (s *Store) SaveChunkPlan(ctx context.Context, targetID string, plan *ChunkPlan) error {
	const sql = `UPDATE @target_status SET chunk_bounds = ?, row_count = ? WHERE id = ?`
	return s.ExecFenced(ctx, sql, schema.PackKeys(plan.Bounds), plan.RowCount, targetID)
}

// MarkChunkDone records a chunk and its rejected rows. It only inserts, so it works in a transaction whose snapshot
// predates the plan.
func (s *Store) MarkChunkDone(
	ctx context.Context, tx Querier, targetID string, number int, rejected []schema.RejectedRow,
) error {
	if err := s.AddRejectedRows(ctx, tx, targetID, rejected); err != nil {
		return err
	}
	return s.exec(ctx, tx, `INSERT INTO @chunks VALUES (?, ?)`, targetID, number)
}

// MarkBackfilled records the end of a backfill, and discards its plan.
func (s *Store) MarkBackfilled(ctx context.Context, targetID string) error {
	const sql = `UPDATE @target_status SET is_backfilled = true, chunk_bounds = NULL WHERE id = ?`
	return s.ExecFenced(ctx, sql, targetID)
}

// DeleteChunkPlan deletes a target's plan and its completed chunks.
func (s *Store) DeleteChunkPlan(ctx context.Context, tx Querier, targetID string) error {
	const planSQL = `UPDATE @target_status SET chunk_bounds = NULL, row_count = 0 WHERE id = ?`
	if err := s.exec(ctx, tx, planSQL, targetID); err != nil {
		return err
	}
	return s.exec(ctx, tx, `DELETE FROM @chunks WHERE target = ?`, targetID)
}
