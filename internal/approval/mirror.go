// Package approval keeps a master change out of the mirrors if it would alter too many live rows. As every path to a
// live table reads the mirrors, a held value reaches none.
//
// A change is measured by a trial: it is written to the mirrors, and the live rows that then differ are counted in the
// same transaction, which commits only if they are within the limit.
package approval

import (
	"context"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Table is the storage of a mirror. Its rows have the master's values, in the order of its label's columns.
type Table interface {
	// DescribeColumns names the master and the values of a row.
	DescribeColumns() state.MirrorLabel
	// ReadMasterRows visits the master's current rows with keys, and returns those that cannot be computed.
	ReadMasterRows(ctx context.Context, keys []schema.Key, visit VisitFunc) ([]schema.RejectedRow, error)
	// ReadStoredRows visits the mirror's committed rows with keys.
	ReadStoredRows(ctx context.Context, keys []schema.Key, visit VisitFunc) error
	// WriteChanges writes in tx. It returns an errs.RowError for a row that cannot be stored.
	WriteChanges(ctx context.Context, tx state.Querier, changes []target.RowChange, watermark state.Watermark) error
	// ListMatchValues returns the values by which other rows match the old and the new row.
	ListMatchValues(change target.RowChange) []schema.Key
}

// VisitFunc receives a row that is valid only during the call.
type VisitFunc = func(schema.Key, schema.Row) error

// Dependant is one use of a mirror by a live table. Each method returns one count for each of matchValues.
type Dependant interface {
	// CountAlteredRows counts the rows that a correction would write, as tx sees the mirrors.
	CountAlteredRows(ctx context.Context, tx state.Querier, matchValues []schema.Key) ([]int64, error)
	// CountMatchingRows is an upper bound of that, for a table with a row on which the rule fails.
	CountMatchingRows(ctx context.Context, tx state.Querier, matchValues []schema.Key) ([]int64, error)
}

// Mirror is a mirror under approval.
type Mirror struct {
	ID         string
	Table      Table
	Dependants []Dependant
	Worker     Worker
}

// Worker is the engine's side of a mirror, whose queue the gate drains in its place.
type Worker interface {
	// IsBackfilled is false while the mirror lacks rows. Its queue is ignored meanwhile.
	IsBackfilled() bool
	// IsWritable is false while the mirror must not change. The transactions that change its master wait meanwhile.
	IsWritable() bool
	// ForwardValues queues matchValues for the targets that read the mirror.
	ForwardValues(
		ctx context.Context, tx state.Querier, matchValues []schema.Key, watermark state.Watermark,
		priority state.Priority,
	) error
	// SaveOutcome records that keys have been processed, and which of them are rejected.
	SaveOutcome(ctx context.Context, tx state.Querier, keys []schema.Key, rejected []schema.RejectedRow) error
}
