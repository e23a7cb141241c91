package mysqltable

import (
	"context"
	"maps"
	"slices"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// reverter is the writer that restores original values from the history.
type reverter struct {
	*writer
	selection rule.Selection
	// columnIndexes locates each selected column in the query's columns.
	columnIndexes []int
	// converters is indexed like columnIndexes.
	converters []convertFunc
}

// NewRollbackWriter reverts every record since the cutover.
func (p Pipeline) NewRollbackWriter(originMarker string) rule.Writer {
	withoutMasters := &Rule{table: p.Rule.table, details: p.Rule.details, backend: p.Rule.backend, scope: "true"}
	r := p.newReverter(withoutMasters.newQuery(), rule.KindRollback, p.SinceCutover)
	r.originMarker = originMarker
	return r
}

// NewUndoWriter reverts those selected records whose column no master supplies now.
func (p Pipeline) NewUndoWriter(selection rule.Selection) rule.Writer {
	return p.newReverter(p.Rule.newQuery(), rule.KindUndo, selection)
}

func (p Pipeline) newReverter(query rowQuery, kind rule.RecordKind, selection rule.Selection) *reverter {
	r := &reverter{selection: selection}
	query.selection = selectAll
	for _, column := range rule.FindStoredColumns(p.Rule.table, selection.Columns) {
		index := schema.FindColumnIndexes([]schema.Column{column}, query.columns)[0]
		if index < 0 {
			index = len(query.columns)
			query.columns = append(query.columns, column)
		}
		r.columnIndexes = append(r.columnIndexes, index)
		r.converters = append(r.converters, newOriginalConverter(column))
	}
	r.writer = p.newWriter(query, kind, r.visitRows)
	return r
}

// visitRows takes a filter by keys.
func (r *reverter) visitRows(ctx context.Context, filter source.Filter, visit visitFunc) error {
	const pageKeys = 200
	for keys := range slices.Chunk(filter.Values, pageKeys) {
		records, err := r.history.readRecords(ctx, keys, r.selection)
		if err != nil {
			return err
		}
		if err := r.visitRecordedRows(ctx, records, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *reverter) visitRecordedRows(ctx context.Context, records recordsByKey, visit visitFunc) error {
	if len(records) == 0 {
		return nil
	}
	filter := source.Filter{Values: slices.Collect(maps.Keys(records))}
	return r.query.visitRows(ctx, filter, func(row *expectedRow) error {
		if row.image != nil {
			r.revertRow(row, records[row.key])
		}
		return visit(row)
	})
}

// revertRow replaces the changes and the problem of row by those from its records.
func (r *reverter) revertRow(row *expectedRow, records []storedRecord) {
	row.changes = nil
	row.problem = ""
	for i, index := range r.columnIndexes {
		if index < len(row.isSupplied) && row.isSupplied[index] {
			continue
		}
		column := r.query.columns[index]
		original, isFound := findOriginal(records, column, r.converters[i], row.image[index])
		if isFound {
			restored := change{columnIndex: index, newValue: original.oldValue, effectiveTime: original.effectiveTime}
			row.addChange(restored, column, r.converters[i])
		}
	}
	if row.problem != "" {
		row.changes = nil
	}
}

// findOriginal walks back from the current value for as long as each record wrote what the next one replaced.
// A break in that chain is a write of the application, which is kept. records has the newest first.
func findOriginal(
	records []storedRecord, column schema.Column, convert convertFunc, current []byte,
) (original storedRecord, isFound bool) {
	// The column may have had another type when a record was written.
	normalize := func(value []byte) []byte {
		if converted, err := convert(value); value != nil && err == nil {
			return converted
		}
		return value
	}
	for _, record := range records {
		if record.column != column.Name {
			continue
		}
		if !equalValues(column, normalize(record.newValue), normalize(current)) {
			break
		}
		original, isFound = record, true
		current = record.oldValue
	}
	return original, isFound
}

// visitAll visits each row that has a selected record, once. It reads the history, and none of the table's other rows.
func (r *reverter) visitAll(ctx context.Context, limits target.Limits, visitPage func([]*expectedRow) error) error {
	return r.history.visitRecordPages(ctx, r.selection, func(records recordsByKey) error {
		if err := limits.Throttle(ctx, len(records)); err != nil {
			return err
		}
		var rows []*expectedRow
		err := r.visitRecordedRows(ctx, records, func(row *expectedRow) error {
			if row.needsAttention() {
				rows = append(rows, row)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return visitPage(rows)
	})
}

// Scan emits the keys of the rows that have a value to restore.
func (r *reverter) Scan(ctx context.Context, limits target.Limits, emit target.EmitFunc) error {
	var keys []schema.Key
	err := r.visitAll(ctx, limits, func(rows []*expectedRow) error {
		keys = append(keys, xslices.Map(rows, (*expectedRow).getKey)...)
		if len(keys) < state.MaxEntryKeys {
			return nil
		}
		page := keys
		keys = nil
		return emit(page, state.BulkPriority)
	})
	if err != nil || len(keys) == 0 {
		return err
	}
	return emit(keys, state.BulkPriority)
}

// CountChanges counts the rows that would be restored, and those that cannot be.
func (r *reverter) CountChanges(ctx context.Context) (rule.ChangeCounts, error) {
	counter := newChangeCounter(r.query.columns)
	err := r.visitAll(ctx, r.rule.backend.Limits, func(rows []*expectedRow) error {
		for _, row := range rows {
			counter.addRow(row)
		}
		return nil
	})
	counts := counter.counts
	counts.Columns = xslices.Map(r.columnIndexes, func(index int) rule.ColumnCount { return counts.Columns[index] })
	return counts, err
}
