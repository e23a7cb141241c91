package document

import (
	"context"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
)

// stateStore is the part of state.Store that a Target uses.
type stateStore interface {
	RunFenced(ctx context.Context, durability state.Durability, run func(state.Querier) error) error

	NewWatermark(commitTime time.Time) state.Watermark
	Enqueue(ctx context.Context, tx state.Querier, entries ...state.QueueEntry) error
	ScheduleResync(ctx context.Context, tx state.Querier, targetID string) error

	AddReverseIndexEntries(ctx context.Context, entries []state.ReverseIndexEntry) error
	LookupReverseIndex(
		ctx context.Context, indexID state.ReverseIndexID, keys []schema.Key,
	) ([]state.ReverseIndexEntry, error)
	DeleteReverseIndexEntries(ctx context.Context, entries []state.ReverseIndexEntry, queued ...state.QueueEntry) error

	FindRejectedRows(ctx context.Context, targetID string, keys []schema.Key) (state.RejectedRows, error)
	VisitRejectedRows(ctx context.Context, targetID string, visit func(schema.RejectedRow) error) error
}

// stateClock is the part of state.Backend that a Target uses.
type stateClock interface {
	ReadClock(ctx context.Context, tx state.Querier) (microseconds int64, err error)
}
