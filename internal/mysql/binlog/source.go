// Package binlog captures the keys of changed rows from a MySQL or MariaDB server's row-based binary log.
package binlog

import (
	"context"
	"slices"
	"sync/atomic"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/source"
)

// Source is the source.ChangeSource of one server. It creates no object there.
type Source struct {
	db *mysql.DB
	// startedGTIDs is the GTID set of every transaction that has been read, in whole or in part. It is nil until the
	// reader has seen a GTID.
	startedGTIDs atomic.Pointer[string]
	fingerprints fingerprintCache
}

// New does not connect. The name is unused, as a binlog reader has no named object such as a replication slot.
func New(db *mysql.DB, _ string) *Source {
	return &Source{db: db}
}

// StartAtSnapshot returns the end of the binlog, and no snapshot. Rows are read afterwards, and replaying the binlog
// from that position repairs those that change meanwhile.
func (s *Source) StartAtSnapshot(ctx context.Context) (source.Position, source.Snapshot, error) {
	current, err := readCurrentPosition(ctx, s.db)
	if err != nil {
		return source.Position{}, "", err
	}
	return current.encode(), "", nil
}

// ExportSnapshot returns no snapshot, as MySQL connections cannot share one.
func (s *Source) ExportSnapshot(context.Context) (source.Snapshot, error) {
	return "", nil
}

// ListCreatedObjects returns none.
func (s *Source) ListCreatedObjects() []string {
	return nil
}

// Publish does nothing, as the binlog carries every table.
func (s *Source) Publish(context.Context, []*schema.Table, bool) error {
	return nil
}

// DropObjects does nothing, as there are none.
func (s *Source) DropObjects(context.Context) error {
	return nil
}

// ReadCurrentOffset returns the offset of the end of the binlog.
func (s *Source) ReadCurrentOffset(ctx context.Context) (uint64, error) {
	status, err := readStatus(ctx, s.db)
	if err != nil {
		return 0, err
	}
	return status.end.encodeOffset(), nil
}

// MeasureRetention reports only unread bytes. The server purges its binlog by its own settings, and retains nothing for
// onesource.
func (s *Source) MeasureRetention(ctx context.Context, saved source.Position) (source.Retention, error) {
	fileEnds, err := listFileEnds(ctx, s.db)
	if err != nil {
		return source.Retention{}, err
	}
	return source.Retention{UnreadBytes: countUnreadBytes(fileEnds, decodePosition(saved))}, nil
}

// countUnreadBytes counts from the oldest file if that of saved has been purged.
func countUnreadBytes(fileEnds []position, saved position) int64 {
	firstIndex := slices.IndexFunc(fileEnds, func(end position) bool { return end.file == saved.file })
	var byteCount int64
	for _, end := range fileEnds[max(firstIndex, 0):] {
		byteCount += int64(end.offset)
	}
	return max(byteCount-int64(saved.offset), 0)
}
