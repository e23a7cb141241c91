package rule

import (
	"context"
	"time"

	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// History is the audit log of one table's replaced values. All tables of a job share one history table,
// which outlives the job's other state.
type History interface {
	// Create creates the job's history table. It is idempotent.
	Create(ctx context.Context) error
	// HasTable reports whether the job has a history table.
	HasTable(ctx context.Context) (bool, error)
	// DropAll drops the history table of the whole job. With onlyIfEmpty, it keeps one that has records.
	DropAll(ctx context.Context, onlyIfEmpty bool) error
	// MergeCounts keeps the job's correction counts small.
	MergeCounts(ctx context.Context) error

	// VisitRecords visits the records written at or after since, oldest first.
	// If key is not nil, it visits only those of the rows that have or had that key.
	VisitRecords(ctx context.Context, key *schema.Key, since time.Time, visit func(Record) error) error
	// CountCorrections counts, for each column, the values that a cutover or a correction replaced.
	CountCorrections(ctx context.Context) ([]ColumnCount, error)
	// DeleteBefore deletes the records that were written before a time in Unix microseconds.
	DeleteBefore(ctx context.Context, before int64) error
	// DeleteRecords deletes all records of the table.
	DeleteRecords(ctx context.Context) error
	// ApplyRowEvents keeps each record with the row that it was written for, across inserts and key changes.
	ApplyRowEvents(ctx context.Context, table *schema.Table, encodedEvents []schema.Key) (target.TaskResult, error)
}

// RecordKind is the operation that replaced a value.
type RecordKind string

// The values of the history's kind column.
const (
	KindCutover    RecordKind = "cutover"
	KindCorrection RecordKind = "correction"
	KindUndo       RecordKind = "undo"
	KindRollback   RecordKind = "rollback"
)

// Record is one replaced value. A nil value is NULL.
type Record struct {
	Time   time.Time    `json:"time"`
	Table  string       `json:"table"`
	Key    schema.Key   `json:"key"`
	Column string       `json:"column"`
	Old    *string      `json:"old"`
	New    *string      `json:"new"`
	Kind   RecordKind   `json:"kind"`
	Reason state.Reason `json:"reason"`
	// Master and MasterKey identify the row that supplied New. They are nil if the history did.
	Master    *string `json:"master,omitempty"`
	MasterKey *string `json:"master_key,omitempty"`
	// FormerKey is the key that the row had at Time, if it has changed since.
	FormerKey *string `json:"former_key,omitempty"`
}

// GetExpiryTime returns the time before which records may be deleted, in Unix microseconds. It keeps those that a
// rollback of pipeline would need.
func GetExpiryTime(retention time.Duration, pipeline state.Pipeline) int64 {
	before := time.Now().Add(-retention).UnixMicro()
	if pipeline.Phase == state.AfterCutover || pipeline.Phase == state.RollingBack {
		return min(before, pipeline.CutoverTime)
	}
	return before
}

// GetDefaultReason returns the reason of a correction in batch that no change of a master or the job explains.
func GetDefaultReason(batch target.Batch) state.Reason {
	if len(batch.Rejected) >= len(batch.Keys) {
		return state.ReasonRetry
	}
	return state.ReasonApplicationWrite
}
