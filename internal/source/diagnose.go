package source

import (
	"context"

	"onesource/internal/health"
	"onesource/internal/schema"
)

// StreamInspector is a ChangeSource with more to say about its stream. Its methods write nothing.
type StreamInspector interface {
	// PeekCurrentOffset is ReadCurrentOffset, except that the stream may not reach the offset until the next commit.
	PeekCurrentOffset(ctx context.Context) (uint64, error)
	// DiagnoseStream returns why the server withholds the stream, or the zero Stall.
	DiagnoseStream(ctx context.Context) (health.Stall, error)
}

// LockInspector is a Reader that can see lock waits.
type LockInspector interface {
	// DescribeBlockers describes what this process's sessions wait for. It is empty if none waits for a lock.
	DescribeBlockers(ctx context.Context) (string, error)
}

// RowLockInspector is a Reader that can name the holders of row locks.
type RowLockInspector interface {
	// DescribeRowLockers describes the transactions that may hold rows of table locked. It may be empty.
	DescribeRowLockers(ctx context.Context, table *schema.Table) (string, error)
}
