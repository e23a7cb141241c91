package state

import "context"

// Pause says that a pipeline's targets must not be written to. Any process may add or delete one, without the lease.
type Pause struct {
	PipelineID string
	// IsApplied is set once a leader has stopped the pipeline's workers.
	IsApplied bool
}

// ListPauses returns the pauses, ordered by pipeline id. State of format 1 has none.
func (s *Store) ListPauses(ctx context.Context) ([]Pause, error) {
	if s.NeedsMigration() {
		return nil, nil
	}
	scanPause := func(scan ScanFunc, pause *Pause) error { return scan(&pause.PipelineID, &pause.IsApplied) }
	return s.queryAll(ctx, scanPause, `SELECT pipeline, is_applied FROM @pauses ORDER BY pipeline`)
}

// AddPause is idempotent. It needs no fence, so querier may be the Store itself.
func (s *Store) AddPause(ctx context.Context, querier Querier, pipelineID string) error {
	return s.exec(ctx, querier, s.IgnoreDuplicates(`INSERT INTO @pauses VALUES (?, false)`), pipelineID)
}

// DeletePause is idempotent, and is not fenced.
func (s *Store) DeletePause(ctx context.Context, pipelineID string) error {
	return s.exec(ctx, s.Backend, `DELETE FROM @pauses WHERE pipeline = ?`, pipelineID)
}

// MarkPauseApplied records that the pipeline's workers have stopped.
func (s *Store) MarkPauseApplied(ctx context.Context, pipelineID string) error {
	return s.ExecFenced(ctx, `UPDATE @pauses SET is_applied = true WHERE pipeline = ?`, pipelineID)
}
