// Package pipe keeps a table on one server equal to a query on another. Mirrors and staging tables are pipes.
package pipe

import (
	"context"

	"onesource/internal/errs"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Reader gives the rows that the sink must hold.
type Reader interface {
	// PlanChunks divides the rows into key ranges.
	PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error)
	// ReadRows visits rows, each valid only until visit returns. It passes a row that cannot be computed to reject, and
	// may then visit other rows again.
	ReadRows(
		ctx context.Context, filter source.Filter,
		visit func(schema.Row) error, reject func(schema.Key, *errs.RowError),
	) error
}

// Sink is the table that is written. Each write is atomic, and retains none of its rows.
//
// Its methods take and return rows and keys in the sink's own encoding. That encoding stays inside the Pipe: every key
// that is queued, listed as rejected or reported as a difference has the source's text.
type Sink interface {
	// SyncSchema creates the table, or alters it to match the source.
	SyncSchema(ctx context.Context) error
	// ConvertRow replaces the values of a row by the encoding that the sink stores and reads back.
	// It does not modify their bytes.
	ConvertRow(row schema.Row) *errs.RowError
	// ConvertKey returns the key that ConvertRow would leave in a row, or false if no row of the sink can have it.
	ConvertKey(key schema.Key) (schema.Key, bool)
	// RestoreKey reverses ConvertKey.
	RestoreKey(key schema.Key) schema.Key
	// LoadRows upserts rows during a backfill.
	LoadRows(ctx context.Context, rows []schema.Row) error
	// ReplaceRows upserts rows and deletes deletedKeys, for a batch of changes.
	ReplaceRows(ctx context.Context, rows []schema.Row, deletedKeys []schema.Key, batch target.Batch) error
	// ReadRows visits the rows with these keys, or all rows if keys is nil.
	ReadRows(ctx context.Context, keys []schema.Key, visit func(schema.Row) error) error
	// FinishBackfill runs after the last chunk.
	FinishBackfill(ctx context.Context) error
}

// Fencer is the part of state.Backend that commits work only while this process is the leader.
type Fencer interface {
	RunFenced(ctx context.Context, durability state.Durability, work func(state.Querier) error) error
}

// Pipe is a target.Target and a target.Backfiller.
type Pipe struct {
	Source Reader
	Sink   Sink
	// Columns names the values of a row.
	Columns []string
	// KeyIndexes locates the key's values in a row.
	KeyIndexes []int
	// Backend records the chunks that are done.
	Backend Fencer
	// ExpandInput implements ExpandKeys. It may be nil if Source has no input besides its own table.
	ExpandInput func(context.Context, state.InputID, []schema.Key, target.EmitFunc) error
}

// SyncSchema creates the sink's table, or alters it to match the source.
func (p *Pipe) SyncSchema(ctx context.Context) error {
	return p.Sink.SyncSchema(ctx)
}

// PlanChunks divides the source's rows into key ranges.
func (p *Pipe) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return p.Source.PlanChunks(ctx, limits)
}

// FinishBackfill lets the sink finish, with one worker.
func (p *Pipe) FinishBackfill(ctx context.Context, _ int) error {
	return p.Sink.FinishBackfill(ctx)
}

// ExpandKeys emits the keys of the rows that changedKeys of an input may affect.
func (p *Pipe) ExpandKeys(
	ctx context.Context, input state.InputID, changedKeys []schema.Key, emit target.EmitFunc,
) error {
	return p.ExpandInput(ctx, input, changedKeys, emit)
}

func (p *Pipe) encodeKey(row schema.Row) schema.Key {
	key, _ := row.EncodeKeyAt(p.KeyIndexes) // key columns are NOT NULL
	return key
}

// QueryReader is the Reader of a query on one table.
type QueryReader struct {
	DB        source.Reader
	Query     source.Query
	ChunkRows int
}

// PlanChunks divides the table into key ranges of at most ChunkRows rows.
func (r QueryReader) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return limits.PlanChunks(ctx, r.DB, r.Query.Table, r.ChunkRows)
}

// ReadRows runs the query. If a row's values make it fail, it finds that row by bisection and passes it to reject.
func (r QueryReader) ReadRows(
	ctx context.Context, filter source.Filter, visit func(schema.Row) error, reject func(schema.Key, *errs.RowError),
) error {
	runQuery := func(filter source.Filter) error { return r.DB.ReadRows(ctx, r.Query, filter, visit) }
	return source.ReadIsolatingErrors(ctx, r.DB, r.Query.Table, filter, runQuery, reject)
}
