package pgrepl

import (
	"context"
	"log/slog"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/retry"
	"onesource/internal/source"
)

// snapshotKeepaliveInterval is well below the session's idle_in_transaction_session_timeout.
const snapshotKeepaliveInterval = 2 * time.Second

// holdSnapshot exports a copy of imported, or the current state if that is empty, until ctx ends.
// The server ends the snapshot of a frozen process, which would otherwise hold back VACUUM.
func (s *Source) holdSnapshot(ctx context.Context, imported source.Snapshot) (source.Snapshot, error) {
	conn, err := s.db.Connect(ctx)
	if err != nil {
		return "", err
	}
	script := "BEGIN ISOLATION LEVEL REPEATABLE READ; "
	if imported != "" {
		script += "SET TRANSACTION SNAPSHOT " + postgres.QuoteLiteral(string(imported)) + "; "
	}
	rows, err := conn.ExecScript(ctx, script+"SELECT pg_export_snapshot()")
	if err != nil {
		conn.Close()
		return "", err
	}
	go s.keepSnapshot(ctx, conn)
	return source.Snapshot(rows[0][0]), nil
}

// keepSnapshot keeps the transaction of conn from being idle until ctx ends, and then closes conn.
func (s *Source) keepSnapshot(ctx context.Context, conn postgres.Conn) {
	defer conn.Close()
	for retry.Sleep(ctx, snapshotKeepaliveInterval) == nil {
		_, err := conn.ExecScript(ctx, "SELECT")
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "lost the exported snapshot; reading current rows instead",
				"db", s.db.Name, "error", err)
			return
		}
	}
}
