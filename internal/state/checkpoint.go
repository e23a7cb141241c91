package state

import (
	"context"
	"time"

	"onesource/internal/source"
)

// Checkpoint is the position up to which one source's changes are durably enqueued.
type Checkpoint struct {
	DB       string
	Position source.Position
	// CommitTime approximates the commit time of the last change read, in Unix microseconds.
	CommitTime int64
	// LastError is empty unless replication from the source is failing.
	LastError string
}

// ListCheckpoints returns a checkpoint for each source on which the job may have created objects, ordered by name.
func (s *Store) ListCheckpoints(ctx context.Context) ([]Checkpoint, error) {
	const sql = `SELECT db, log_offset, token, commit_time, last_error FROM @checkpoints ORDER BY db`
	scanCheckpoint := func(scan ScanFunc, row *Checkpoint) error {
		return scan(&row.DB, &row.Position.Offset, &row.Position.Token, &row.CommitTime, &row.LastError)
	}
	return s.queryAll(ctx, scanCheckpoint, sql)
}

// AddCheckpoint adds a checkpoint with no position, unless db has one. It must precede the creation of any object
// on the source, so that teardown finds that object after a crash.
func (s *Store) AddCheckpoint(ctx context.Context, db string) error {
	return s.ExecFenced(ctx, s.IgnoreDuplicates(`INSERT INTO @checkpoints VALUES (?, 0, '', 0, '')`), db)
}

// SavePosition records that every change before position is enqueued.
func (s *Store) SavePosition(
	ctx context.Context, tx Querier, db string, position source.Position, commitTime time.Time,
) error {
	if db == s.DB {
		s.RememberPosition(position)
	}
	const sql = `UPDATE @checkpoints SET log_offset = ?, token = ?, commit_time = ? WHERE db = ?`
	return s.exec(ctx, tx, sql, position.Offset, position.Token, commitTime.UnixMicro(), db)
}

// DiscardPosition makes the next reader of db start a new stream, and schedule a full resync of its targets.
func (s *Store) DiscardPosition(ctx context.Context, tx Querier, db string) error {
	return s.exec(ctx, tx, `UPDATE @checkpoints SET log_offset = 0, token = '', last_error = '' WHERE db = ?`, db)
}

// RememberPosition keeps a position of the business database's own stream in memory, for IsKnownToFollow.
func (s *Store) RememberPosition(position source.Position) {
	s.knownOffset.Store(position.Offset)
}

// IsKnownToFollow reports whether this process remembers a position, and stored is not before it.
func (s *Store) IsKnownToFollow(stored source.Position) bool {
	knownOffset := s.knownOffset.Load()
	return knownOffset != 0 && stored.Offset >= knownOffset
}

// SaveSourceError records why replication from db is failing. An empty message clears the error.
func (s *Store) SaveSourceError(ctx context.Context, db, message string) error {
	const sql = `UPDATE @checkpoints SET last_error = ? WHERE db = ? AND last_error <> ?`
	return s.ExecFenced(ctx, sql, message, db, message)
}

// DeleteCheckpoint deletes the checkpoint of db, if there is one, with its binding and digests.
func (s *Store) DeleteCheckpoint(ctx context.Context, db string) error {
	return s.RunFenced(ctx, Durable, func(tx Querier) error {
		if err := s.DeleteBinding(ctx, tx, db); err != nil {
			return err
		}
		if err := s.DeleteDigests(ctx, tx, db); err != nil {
			return err
		}
		return s.exec(ctx, tx, `DELETE FROM @checkpoints WHERE db = ?`, db)
	})
}
