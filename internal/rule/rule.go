// Package rule holds what the correction of a table means on every engine: the rule itself, the types that commands
// print, and the interfaces that an engine for business tables implements.
package rule

import (
	"context"

	"onesource/internal/approval"
	"onesource/internal/pipe"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Rule is a table pipeline of the job file, resolved against the databases.
type Rule interface {
	// GetTable returns the business table.
	GetTable() *schema.Table
	// ListMasters returns every master, parents first.
	ListMasters() []Master
	// ListOwnedColumns lists the columns that masters set.
	ListOwnedColumns() []schema.Column
	// HashDefinition returns a hash of all that the expected rows depend on, besides data.
	HashDefinition() string
	// ExpandKeys emits the keys of the rows that match one of matchValues of the master with this input.
	ExpandKeys(ctx context.Context, input state.InputID, matchValues []schema.Key, emit target.EmitFunc) error
	// NewReader returns the table's rows as the rule would leave them.
	NewReader() pipe.Reader
	// MeasureSize returns the bytes of the table and its indexes.
	MeasureSize(ctx context.Context) (int64, error)

	// Check returns the problems and warnings that concern the table's indexes and privileges.
	Check(ctx context.Context) error
	// MeasureCoverage counts the table's matches with the job's mirrors.
	MeasureCoverage(ctx context.Context) ([]state.Coverage, error)
	// CountRows is a preview under the job's mirrors, with no samples.
	CountRows(ctx context.Context) (*Preview, error)
	// CountRejected is the Rejected of CountRows, which may be known without reading the table.
	CountRejected(ctx context.Context) (int64, error)
	// VisitRejected visits the rows that CountRows counts as rejected, in key order.
	VisitRejected(ctx context.Context, visit func(key schema.Key, reason string) error) error
	// WithPreview calls use with a session for the rows with keys, or for all rows if keys is nil.
	WithPreview(ctx context.Context, keys []schema.Key, use func(PreviewSession) error) error
	// CountEditChanges counts the values that this rule would write, and applied would not.
	// applied is nil, or of the same engine.
	CountEditChanges(ctx context.Context, applied Rule) (EditChanges, error)
}

// Master is one use of a mirror in a rule.
type Master struct {
	// Input is the input under which the mirror's changed match values are queued.
	Input     state.InputID
	Mirror    Mirror
	Dependant approval.Dependant
}

// Mirror is a table in the business database that holds the columns of a master that a rule needs.
type Mirror interface {
	approval.Table
	// GetID is equal for equal definitions, so their tables share a mirror.
	GetID() string
	// GetMasterTable returns the table that is mirrored.
	GetMasterTable() *schema.Table
	// NewPipe returns the target that keeps the mirror equal to its master.
	NewPipe() *pipe.Pipe
}

// Writer gives a live table its expected values, by updates that commit together with their history.
// It never waits long for a lock.
type Writer interface {
	target.Target
	// CountChanges counts what Apply would do to the whole table. It takes no row lock and writes nothing.
	CountChanges(ctx context.Context) (ChangeCounts, error)
	// RenderCorrection returns the statements of one batch, with placeholders for its data.
	RenderCorrection(ctx context.Context) ([]string, error)
}

// Writers makes the writers of one live table. A transaction that carries originMarker need not be read back from the
// change stream. An empty one marks none.
type Writers interface {
	// NewCorrector applies the rule.
	NewCorrector(originMarker string) Writer
	// NewRollbackWriter reverts every record since the cutover.
	NewRollbackWriter(originMarker string) Writer
	// NewUndoWriter reverts those selected records whose column no master supplies now.
	NewUndoWriter(selection Selection) Writer
}

// Selection selects the history records that a rollback or an undo reverts.
type Selection struct {
	// Columns names the columns whose records are selected.
	Columns []string
	// Since is the earliest effective time, in Unix microseconds.
	Since int64
	// Until, unless it is zero, is the effective time at which the selection ends.
	Until int64
}
