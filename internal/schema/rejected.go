package schema

import (
	"onesource/internal/errs"
	"onesource/internal/xslices"
)

// RejectedRow is a row that a target could not correct or store.
type RejectedRow struct {
	Key        Key
	Reason     string
	IsConflict bool
	// IsMissing marks a row that the target does not contain, even with its former values.
	IsMissing bool
	// AttemptHash identifies the values that the target last tried to write, so that it need not try them again.
	AttemptHash string
}

// NewRejectedRow describes a row that keeps its former values in the target.
func NewRejectedRow(key Key, err *errs.RowError) RejectedRow {
	return RejectedRow{Key: key, Reason: err.Reason, IsConflict: err.IsConflict}
}

// NewMissingRow describes a rejected row that the target does not contain.
func NewMissingRow(key Key, err *errs.RowError) RejectedRow {
	return RejectedRow{Key: key, Reason: err.Reason, IsConflict: err.IsConflict, IsMissing: true}
}

// ListRejectedKeys returns the keys of rows.
func ListRejectedKeys(rows []RejectedRow) []Key {
	return xslices.Map(rows, func(row RejectedRow) Key { return row.Key })
}

// SkipRow is the onFailure callback of errs.IsolateRowErrors that ignores failed keys.
func SkipRow(Key, *errs.RowError) {}
