package binlog

import (
	"context"
	"slices"
	"time"

	"onesource/internal/mysql"
	"onesource/internal/retry"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

const maxVisibilityPollInterval = 50 * time.Millisecond

// WaitForWriters waits only for commits in progress. A transaction that is not in the binlog yet will be read from it.
func (s *Source) WaitForWriters(ctx context.Context, _ []*schema.Table) error {
	canSeeSessions, err := s.hasProcessPrivilege(ctx)
	if err != nil {
		return err
	}
	if !canSeeSessions {
		return s.waitForLoggedCommits(ctx)
	}
	return s.waitForCommits(ctx)
}

// WaitUntilVisible returns once the storage engine has committed the batch's transactions, which happens after they
// reach the binlog. A row that was read sooner could be the old version.
func (s *Source) WaitUntilVisible(ctx context.Context, batch *source.Batch) error {
	if len(batch.TransactionIDs) == 0 {
		return nil
	}
	flavor, err := s.db.DetectFlavor(ctx)
	if err != nil {
		return err
	}
	if flavor == mysql.FlavorMariaDB {
		return s.waitForSnapshot(ctx, slices.Max(batch.TransactionIDs))
	}
	startedGTIDs := s.startedGTIDs.Load()
	if startedGTIDs == nil {
		return s.waitForCommits(ctx)
	}
	return s.waitForGTIDs(ctx, *startedGTIDs)
}

func (s *Source) waitForGTIDs(ctx context.Context, gtidSet string) error {
	return retry.Poll(ctx, maxVisibilityPollInterval, func() (bool, error) {
		isExecuted, err := s.db.Session().QueryString(ctx, "SELECT gtid_subset(?, @@global.gtid_executed)", gtidSet)
		return isExecuted == "1", err
	})
}

// waitForSnapshot waits until MariaDB's new snapshots are at or after offset, which is inside a transaction.
func (s *Source) waitForSnapshot(ctx context.Context, offset uint64) error {
	return retry.Poll(ctx, maxVisibilityPollInterval, func() (bool, error) {
		snapshot, err := s.readSnapshotPosition(ctx)
		return snapshot.encodeOffset() >= offset, err
	})
}

// readSnapshotPosition returns the binlog position of a new snapshot on MariaDB, or the zero position. A snapshot
// starts under the lock that orders commits, so its position is exact.
func (s *Source) readSnapshotPosition(ctx context.Context) (position, error) {
	var snapshot position
	err := s.db.RunInTransaction(ctx, func(tx mysql.Session) error {
		if err := tx.Exec(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
			return err
		}
		// The rows are binlog_snapshot_file and binlog_snapshot_position.
		rows, err := tx.QueryStrings(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
		if len(rows) == 2 {
			snapshot = parsePosition(rows[0][1], rows[1][1])
		}
		return err
	})
	return snapshot, err
}

// waitForCommits waits for each session that is now between the binlog write and the storage engine's commit.
func (s *Source) waitForCommits(ctx context.Context) error {
	var sessionIDs []string
	return retry.Poll(ctx, 2*time.Millisecond, func() (bool, error) {
		// Later polls look only at the sessions that remain, so new commits cannot prolong the wait.
		query := templates.Render("list_committing_sessions", committingSessionsFields{SessionIDs: sessionIDs})
		rows, err := s.db.Session().QueryStrings(ctx, query)
		sessionIDs = xslices.Map(rows, func(row []string) string { return row[0] })
		return len(sessionIDs) == 0, err
	})
}
