package mysqltable

import (
	"context"
	"slices"

	"onesource/internal/errs"
	"onesource/internal/pipe"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// expectedReader gives whole rows as the rule would leave them.
type expectedReader struct{ rule *Rule }

// NewReader returns the table's rows as the rule would leave them. Generated columns have their stored values.
func (r *Rule) NewReader() pipe.Reader { return expectedReader{rule: r} }

func (e expectedReader) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return e.rule.planChunks(ctx, limits)
}

func (e expectedReader) ReadRows(
	ctx context.Context, filter source.Filter, visit func(schema.Row) error, reject func(schema.Key, *errs.RowError),
) error {
	tableColumns := e.rule.table.Columns
	query := e.rule.newQuery()
	ownedIndexes := schema.FindColumnIndexes(query.columns, tableColumns)
	query.columns = slices.Concat(query.columns, tableColumns)
	query.selection = selectAll
	return query.visitRows(ctx, filter, func(row *expectedRow) error {
		if row.image == nil {
			reject(row.key, &errs.RowError{Reason: row.problem})
			return nil
		}
		values := row.image[len(ownedIndexes):len(query.columns)]
		for _, change := range row.changes {
			values[ownedIndexes[change.columnIndex]] = change.newValue
		}
		return visit(values)
	})
}
