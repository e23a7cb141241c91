// Package target defines the interfaces of a replication target, and the chunking and comparison that
// implementations share.
package target

import (
	"context"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
)

// Target is a table or index whose rows are derived from the current state of its sources.
// Every method is idempotent, and may be interrupted at any point.
type Target interface {
	// SyncSchema creates the target, or adapts it to its source's definition.
	// It returns a Problem for a change that it cannot apply.
	SyncSchema(ctx context.Context) error
	// ExpandKeys emits the keys of the target's rows that the changed keys of one input may affect.
	ExpandKeys(ctx context.Context, input state.InputID, changed []schema.Key, emit EmitFunc) error
	// Apply recomputes the rows of batch from the current state of the sources.
	Apply(ctx context.Context, batch Batch) (ApplyResult, error)
	// Scan compares the whole target, and emits the keys of rows that differed or changed concurrently.
	Scan(ctx context.Context, limits Limits, emit EmitFunc) error
	// Compare returns the rows of batch that currently differ.
	Compare(ctx context.Context, batch Batch) ([]Difference, error)
}

// Backfiller is a Target that needs a backfill.
type Backfiller interface {
	// PlanChunks splits the source table into key ranges.
	PlanChunks(ctx context.Context, limits Limits) (*state.ChunkPlan, error)
	// CopyChunk copies one chunk. A chunk that was not marked as done may be copied again.
	CopyChunk(ctx context.Context, chunk Chunk) error
	// FinishBackfill runs after the last chunk, and builds indexes.
	FinishBackfill(ctx context.Context, workerCount int) error
}

// CoverageScanner is a Target whose rows are matched with masters.
type CoverageScanner interface {
	// ScanWithCoverage is Scan, and counts the matches in the same pass. It returns nil if it reads no master.
	ScanWithCoverage(ctx context.Context, limits Limits, emit EmitFunc) ([]state.Coverage, error)
}

// RowChange replaces one row. Old is nil for an insert, and New for a delete.
type RowChange struct {
	Key      schema.Key
	Old, New schema.Row
}

// Refresher is a Target whose writes become visible to its readers after a delay.
type Refresher interface {
	// Refresh makes every applied write visible.
	Refresh(ctx context.Context) error
}

// EmitFunc enqueues keys so that no crash loses them. For a target on another server, they are durable on return.
type EmitFunc func(keys []schema.Key, priority state.Priority) error

// Chunk is one key range of a backfill.
type Chunk struct {
	Filter source.Filter
	// MarkDone records the chunk and its rejected rows in the caller's transaction.
	MarkDone func(tx state.Querier, rejected []schema.RejectedRow) error
}

// Batch is a set of distinct keys.
type Batch struct {
	Keys []schema.Key
	// Rejected holds those of Keys that are currently recorded as rejected.
	Rejected state.RejectedRows
	// Forward enqueues match values for the dependent targets, in the caller's transaction.
	Forward func(tx state.Querier, values []schema.Key) error
	// Watermark is that of the batch's oldest change.
	Watermark state.Watermark
	// Deadline is when Apply should defer the remaining keys.
	Deadline Deadline
}

// ApplyResult lists the keys of a batch that were not applied. All other keys were.
type ApplyResult struct {
	Rejected []schema.RejectedRow
	// LockedKeys identifies rows that another transaction held, and that must be retried.
	LockedKeys []schema.Key
	// DeferredKeys holds the keys that were left at the deadline, in the order in which they should be applied.
	DeferredKeys []schema.Key
	// CorrectedCount is the number of rows that were changed in a live table.
	CorrectedCount int
}

// Merge adds other to r.
func (r *ApplyResult) Merge(other ApplyResult) {
	r.Rejected = append(r.Rejected, other.Rejected...)
	r.LockedKeys = append(r.LockedKeys, other.LockedKeys...)
	r.DeferredKeys = append(r.DeferredKeys, other.DeferredKeys...)
	r.CorrectedCount += other.CorrectedCount
}
