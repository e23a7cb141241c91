package pgtable

import (
	"context"
	"fmt"
	"slices"

	"onesource/internal/config"
	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// LiveTarget gives the live table its expected values, by ordinary updates that commit together with their history.
// It never waits long for a lock, so the application is never the victim of a deadlock with it.
type LiveTarget struct {
	ExpectedRows
	History History
	// OriginMarker is written to the WAL by each transaction that holds only corrections. See source.Watch.
	OriginMarker string
	// ExpandInput implements ExpandKeys.
	ExpandInput func(context.Context, state.InputID, []schema.Key, target.EmitFunc) error
	// Identity is the table as the history last saw it. A write fails with ErrReplan if the columns have changed since.
	Identity state.TableIdentity

	rowLimit rowLimit
}

// liveFields are the fields that the statements on a live table share.
type liveFields struct {
	expectedFields
	historyFields
	Kind rule.RecordKind
	// DefaultReason is a placeholder. See sql/history_reason.sql.
	DefaultReason string
}

// ReasonFields returns the fields of sql/history_reason.sql for value.
func (f liveFields) ReasonFields(value expectedValue) reasonFields {
	return reasonFields{MasterChangeTime: value.MasterChangeTime, DefaultReason: f.DefaultReason}
}

type reasonFields struct{ MasterChangeTime, DefaultReason string }

func (t *LiveTarget) buildLiveFields(args *postgres.Args, keys []schema.Key, defaultReason state.Reason) liveFields {
	if t.kind != rule.KindCorrection {
		defaultReason = state.Reason(t.kind)
	}
	return liveFields{
		expectedFields: t.buildFields(args.MatchKeys(t.Table.Key, keys)),
		historyFields:  t.History.buildFields(),
		Kind:           t.kind,
		DefaultReason:  args.Add(string(defaultReason), "text"),
	}
}

// staleRow is a row that differed from its expected values in the version xmin.
type staleRow struct {
	key  schema.Key
	xmin []byte
	// values has one element for each of ExpectedRows.values.
	values []staleValue
}

func (row staleRow) getKey() schema.Key { return row.key }

func (row staleRow) countBytes() int {
	byteCount := 0
	for _, value := range row.values {
		byteCount += len(value.actual) + len(value.expected)
	}
	return byteCount
}

// staleValue is one column of a stale row. All its fields are nil if the column has its expected value.
type staleValue struct {
	isStale   []byte
	actual    []byte
	expected  []byte
	effective []byte
	reason    []byte
	masterKey []byte
}

// SyncSchema does nothing, as the application defines the live table.
func (t *LiveTarget) SyncSchema(context.Context) error { return nil }

// ExpandKeys emits the keys of the rows that depend on the changed values of input.
func (t *LiveTarget) ExpandKeys(
	ctx context.Context, input state.InputID, changed []schema.Key, emit target.EmitFunc,
) error {
	return t.ExpandInput(ctx, input, changed, emit)
}

// Scan emits the keys of the rows that differ from their expected values, or have a problem.
func (t *LiveTarget) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	_, err := t.ScanWithCoverage(ctx, limits, emit)
	return err
}

// ScanWithCoverage is Scan, and counts the matches in the same pass.
func (t *LiveTarget) ScanWithCoverage(
	ctx context.Context, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	return t.scanKeys(ctx, limits, emit, func(fields expectedFields) string {
		return templates.Render("live_scan", fields)
	})
}

// Compare describes the stale rows of batch, other than those that are listed as rejected.
func (t *LiveTarget) Compare(ctx context.Context, batch target.Batch) ([]target.Difference, error) {
	var differences []target.Difference
	reader := t.newStaleReader(batch.Keys, maxStaleBytes, "")
	for len(reader.remainingKeys) > 0 {
		page, err := reader.readPage(ctx, target.Deadline{})
		if err != nil {
			return nil, err
		}
		for _, row := range page.rows {
			if _, isRejected := batch.Rejected[row.key]; !isRejected {
				differences = append(differences, t.describeDifference(row))
			}
		}
	}
	return differences, nil
}

func (t *LiveTarget) describeDifference(row staleRow) target.Difference {
	difference := target.Difference{Key: row.key, Kind: target.Different}
	for i, value := range row.values {
		if value.isStale == nil {
			continue
		}
		column := target.NewColumnDifference(t.values[i].Column.Name, value.expected, value.actual)
		difference.Columns = append(difference.Columns, column)
	}
	return difference
}

func (t *LiveTarget) buildStaleQuery(args *postgres.Args, keys []schema.Key, defaultReason state.Reason) string {
	return templates.Render("live_select_stale", t.buildLiveFields(args, keys, defaultReason))
}

func decodeStaleValues(columns schema.Row) []staleValue {
	const columnsPerValue = 6
	values := make([]staleValue, 0, len(columns)/columnsPerValue)
	for value := range slices.Chunk(columns, columnsPerValue) {
		values = append(values, staleValue{
			isStale:   value[0],
			actual:    value[1],
			expected:  value[2],
			effective: value[3],
			reason:    value[4],
			masterKey: value[5],
		})
	}
	return values
}

// hashAttempt is equal for two attempts that find and expect the same values, under the same triggers.
// It is stored with a rejected row.
func (row staleRow) hashAttempt(triggersHash string) string {
	parts := []string{triggersHash}
	for i, value := range row.values {
		if value.isStale != nil && !target.EqualValues(value.actual, value.expected) {
			parts = append(parts, fmt.Sprint(i, target.HashRow(schema.Row{value.actual, value.expected})))
		}
	}
	return config.HashStrings(parts...)
}
