package mysqltable

import (
	"context"
	"slices"

	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// CountEditChanges counts the values that r would write, and applied would not. If applied is nil, it counts all that r
// would write. It reads the masters of both into temporary tables.
func (r *Rule) CountEditChanges(ctx context.Context, appliedRule rule.Rule) (rule.EditChanges, error) {
	applied, isResolved := appliedRule.(*Rule)
	if isResolved && applied.HashDefinition() == r.HashDefinition() {
		return rule.EditChanges{Columns: []rule.ColumnCount{}}, nil
	}
	counter := newChangeCounter(r.ListOwnedColumns())
	err := r.withSession(ctx, func(s *previewSession) (err error) {
		var appliedQuery rowQuery
		if isResolved {
			appliedQuery, err = s.loadMirrors(ctx, applied)
		}
		if err != nil {
			return err
		}
		return s.visitChangedChunks(ctx, func(rows []*expectedRow) error {
			if isResolved {
				if err := r.removeAppliedChanges(ctx, rows, appliedQuery); err != nil {
					return err
				}
			}
			for _, row := range rows {
				counter.addRow(row)
			}
			return nil
		})
	})
	isUnchanged := func(count rule.ColumnCount) bool { return count.Values == 0 }
	columns := slices.DeleteFunc(counter.counts.Columns, isUnchanged)
	return rule.EditChanges{RowCount: counter.counts.ChangedCount, Columns: columns}, err
}

// removeAppliedChanges removes from abbreviated rows the changes that the applied rule would make too.
func (r *Rule) removeAppliedChanges(ctx context.Context, rows []*expectedRow, applied rowQuery) error {
	rowsByKey := map[schema.Key]*expectedRow{}
	for _, row := range rows {
		rowsByKey[row.key] = row
	}
	filter := source.Filter{Values: xslices.Map(rows, (*expectedRow).getKey)}
	return applied.visitRows(ctx, filter, func(appliedRow *expectedRow) error {
		row := rowsByKey[appliedRow.key]
		if row == nil {
			return nil
		}
		for _, appliedChange := range appliedRow.abbreviate().changes {
			name := applied.columns[appliedChange.columnIndex].Name
			row.changes = slices.DeleteFunc(row.changes, func(c change) bool {
				isSameColumn := r.assignments[c.columnIndex].column.Name == name
				return isSameColumn && target.EqualValues(c.newValue, appliedChange.newValue)
			})
		}
		return nil
	})
}
