package rule

import (
	"context"
	"slices"

	"onesource/internal/approval"
	"onesource/internal/errs"
	"onesource/internal/pipe"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// StoredRowReader is the part of a Mirror that DiffMirrorRows needs.
type StoredRowReader interface {
	ReadStoredRows(ctx context.Context, keys []schema.Key, visit approval.VisitFunc) error
}

// DiffMirrorRows compares a master's rows and deletedKeys with the stored rows. The first keyWidth values of a row are
// its key.
func DiffMirrorRows(
	ctx context.Context, mirror StoredRowReader, keyWidth int, rows []schema.Row, deletedKeys []schema.Key,
) ([]target.RowChange, error) {
	keys := xslices.Map(rows, func(row schema.Row) schema.Key { return schema.EncodeKey(row[:keyWidth]) })
	unstored := make(map[schema.Key]schema.Row, len(rows))
	for i, row := range rows {
		unstored[keys[i]] = row
	}

	var changes []target.RowChange
	compareRow := func(key schema.Key, stored schema.Row) error {
		current := unstored[key]
		delete(unstored, key)
		if !slices.EqualFunc(stored, current, target.EqualValues) {
			changes = append(changes, target.RowChange{Key: key, Old: stored.Clone(), New: current})
		}
		return nil
	}
	if len(keys) > 0 {
		if err := mirror.ReadStoredRows(ctx, keys, compareRow); err != nil {
			return nil, err
		}
	}
	if err := readExactKeys(ctx, mirror, deletedKeys, compareRow); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if row, isNew := unstored[key]; isNew {
			delete(unstored, key)
			changes = append(changes, target.RowChange{Key: key, New: row})
		}
	}
	return changes, nil
}

// readExactKeys visits only the rows whose key has the same text as one of keys.
// A search for the deleted key 1.0 also finds the row 1.00 that has replaced it.
func readExactKeys(ctx context.Context, mirror StoredRowReader, keys []schema.Key, visit approval.VisitFunc) error {
	if len(keys) == 0 {
		return nil
	}
	isRequested := make(map[schema.Key]bool, len(keys))
	for _, key := range keys {
		isRequested[key] = true
	}
	return mirror.ReadStoredRows(ctx, keys, func(key schema.Key, row schema.Row) error {
		if !isRequested[key] {
			return nil
		}
		return visit(key, row)
	})
}

// WriteMirrorChanges writes changes in tx, and forwards their old and new match values in it too.
func WriteMirrorChanges(
	ctx context.Context, tx state.Querier, mirror approval.Table, changes []target.RowChange, batch target.Batch,
) error {
	if err := mirror.WriteChanges(ctx, tx, changes, batch.Watermark); err != nil || batch.Forward == nil {
		return err
	}
	var matchValues []schema.Key
	for _, change := range changes {
		matchValues = append(matchValues, mirror.ListMatchValues(change)...)
	}
	return batch.Forward(tx, schema.DeduplicateKeys(matchValues))
}

// MasterQuery reads the columns of a master that its mirror holds. The key's columns come first.
type MasterQuery struct {
	DB    source.Reader
	Query source.Query
}

// NewReader returns the source of the mirror's pipe.
func (q MasterQuery) NewReader() pipe.QueryReader {
	const chunkRows = 50_000
	return pipe.QueryReader{DB: q.DB, Query: q.Query, ChunkRows: chunkRows}
}

// DescribeColumns names the master, and its column or expression for each value of a row.
func (q MasterQuery) DescribeColumns() state.MirrorLabel {
	return state.MirrorLabel{Master: q.Query.Table.String(), Columns: schema.ListColumnNames(q.Query.Columns)}
}

// ReadRows visits the master's current rows with keys, and returns those that cannot be computed.
func (q MasterQuery) ReadRows(
	ctx context.Context, keys []schema.Key, visit approval.VisitFunc,
) ([]schema.RejectedRow, error) {
	var rejected []schema.RejectedRow
	visitRow := func(row schema.Row) error { return visit(schema.EncodeKey(row[:len(q.Query.Table.Key)]), row) }
	reject := func(key schema.Key, rowErr *errs.RowError) {
		rejected = append(rejected, schema.NewMissingRow(key, rowErr))
	}
	err := q.NewReader().ReadRows(ctx, source.Filter{Values: keys}, visitRow, reject)
	return rejected, err
}
