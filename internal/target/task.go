package target

import (
	"context"

	"onesource/internal/schema"
)

// Task processes queue entries that are not rows to apply, such as row events. It must be idempotent.
type Task func(ctx context.Context, keys []schema.Key) (TaskResult, error)

// TaskResult is the follow-up work of a Task.
type TaskResult struct {
	// LockedKeys holds the task's keys that must be retried.
	LockedKeys []schema.Key
	// AffectedKeys holds the keys of rows that must be applied again.
	AffectedKeys []schema.Key
}
