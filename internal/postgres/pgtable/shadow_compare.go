package pgtable

import (
	"context"
	"slices"

	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// Scan emits the keys of the rows that differ from the expected ones, are missing, are extra, or have a problem.
func (t *ShadowTarget) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	_, err := t.ScanWithCoverage(ctx, limits, emit)
	return err
}

// ScanWithCoverage is Scan, and counts the matches in the same pass.
func (t *ShadowTarget) ScanWithCoverage(
	ctx context.Context, limits target.Limits, emit target.EmitFunc,
) ([]state.Coverage, error) {
	return t.scanKeys(ctx, limits, emit, t.buildScanQuery)
}

func (t *ShadowTarget) buildScanQuery(expected expectedFields) string {
	fields := t.buildShadowFields(t.ExpectedRows, expected.Filter)
	fields.expectedFields = expected
	return templates.Render("shadow_scan", fields)
}

// Compare describes how the rows of batch differ from the expected ones.
// A rejected row is expected as it was stored: with the live table's values, or not at all.
func (t *ShadowTarget) Compare(ctx context.Context, batch target.Batch) ([]target.Difference, error) {
	var correctedKeys, unchangedKeys []schema.Key
	for _, key := range batch.Keys {
		rejected := batch.Rejected[key]
		switch {
		case rejected.AttemptHash == storedUnchanged:
			unchangedKeys = append(unchangedKeys, key)
		case !rejected.IsMissing:
			correctedKeys = append(correctedKeys, key)
		}
	}
	differences, err := t.compareKeys(ctx, t.ExpectedRows, correctedKeys)
	if err != nil || len(unchangedKeys) == 0 {
		return differences, err
	}
	unchangedDifferences, err := t.compareKeys(ctx, NewUnchangedRows(t.backend, t.Table), unchangedKeys)
	return append(differences, unchangedDifferences...), err
}

func (t *ShadowTarget) compareKeys(
	ctx context.Context, expectedRows ExpectedRows, keys []schema.Key,
) ([]target.Difference, error) {
	columns := t.Table.Columns
	keyIndexes := schema.FindColumnIndexes(t.Table.Key, columns)
	names := schema.ListColumnNames(columns)
	var args postgres.Args
	query := t.buildCompareQuery(expectedRows, args.MatchKeys(t.Table.Key, keys))
	var differences []target.Difference
	err := t.backend.QueryRows(ctx, query, args, func(row schema.Row) error {
		expected := row[:len(columns)]
		actual := row[len(columns):]
		key, isExpected := expected.EncodeKeyAt(keyIndexes)
		actualKey, isStored := actual.EncodeKeyAt(keyIndexes)
		switch {
		case !isExpected:
			key = actualKey
			expected = nil
		case !isStored:
			actual = nil
		}
		if difference, differs := target.DiffRows(key, names, expected, actual); differs {
			differences = append(differences, difference)
		}
		return nil
	})
	return differences, err
}

type shadowCompareFields struct {
	shadowFields
	// Outputs holds every column of the expected row, then every column of the shadow table's.
	Outputs []comparedColumn
}

type comparedColumn struct {
	Alias  string
	Column schema.Column
	IsKey  bool
}

func (t *ShadowTarget) buildCompareQuery(expected ExpectedRows, filter postgres.Predicate) string {
	fields := shadowCompareFields{shadowFields: t.buildShadowFields(expected, filter)}
	keyNames := schema.ListColumnNames(t.Table.Key)
	for _, alias := range []string{"expected", "shadow"} {
		for _, column := range t.Table.Columns {
			isKey := slices.Contains(keyNames, column.Name)
			fields.Outputs = append(fields.Outputs, comparedColumn{Alias: alias, Column: column, IsKey: isKey})
		}
	}
	return templates.Render("shadow_compare", fields)
}
