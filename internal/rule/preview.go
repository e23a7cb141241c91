package rule

import (
	"context"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// PreviewSession evaluates a rule against its masters' current rows, which it has read into temporary tables.
type PreviewSession interface {
	// Summarize counts the rows, and returns up to sampleCount samples of each kind.
	Summarize(ctx context.Context, sampleCount int) (*Preview, error)
	// ListRejected returns up to limit rows that would be rejected.
	ListRejected(ctx context.Context, limit int) ([]RejectedSample, error)
	// VisitChanges visits every value that would change and every row that would be rejected, in key order.
	VisitChanges(ctx context.Context, visit func(ValueChange) error) error
	// ListChangeGroups returns, for each column in turn, up to limit groups with the most rows.
	ListChangeGroups(ctx context.Context, limit int) ([]ChangeGroup, error)
	// VisitUnmatched visits the unmatched codes of each master, those with the most rows first, and then returns one
	// summary for each master.
	VisitUnmatched(ctx context.Context, visit func(UnmatchedCode) error) ([]UnmatchedSummary, error)
	// UseSample limits VisitUnmatched to some thousand rows.
	UseSample()
}

// ColumnCount is a number of values in one column.
type ColumnCount struct {
	Column string `json:"column"`
	Values int64  `json:"values"`
}

// Preview is what the rule would do to a table now.
type Preview struct {
	Rows     int64               `json:"rows"`
	Changed  int64               `json:"rows_changed"`
	Columns  []ColumnCount       `json:"columns"`
	Samples  []target.Difference `json:"samples"`
	Rejected int64               `json:"rejected"`
	Rejects  []RejectedSample    `json:"rejected_samples"`
	Coverage []state.Coverage    `json:"coverage"`
}

// RejectedSample is a row that would be rejected.
type RejectedSample struct {
	Key   schema.Key `json:"key"`
	Cause string     `json:"cause"`
}

// ValueChange is one value that would be replaced or, if Rejection is set, a row that would keep all of its values.
type ValueChange struct {
	Key       schema.Key
	Column    string
	Old, New  *string
	Rejection string
}

// ChangeGroup is the rows in which one value of a column would be replaced by another.
type ChangeGroup struct {
	Column   string
	Old, New *string
	RowCount int64
	// SampleKey identifies one of the rows.
	SampleKey schema.Key
	// GroupCount counts all groups of the column.
	GroupCount int64
}

// ChangeCounts is what a correction would do to a table.
type ChangeCounts struct {
	ChangedCount, RejectedCount int64
	Columns                     []ColumnCount
}

// EditChanges counts what an edit of a rule would change in its table. Its JSON keys are documented output.
type EditChanges struct {
	RowCount int64 `json:"rows"`
	// Columns omits those in which no value would change.
	Columns []ColumnCount `json:"columns"`
}
