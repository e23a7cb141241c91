package pgtable

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ConvertRow changes nothing, as a mirror stores values as the master has them.
func (m *Mirror) ConvertRow(schema.Row) *errs.RowError { return nil }

// ConvertKey returns key, as a mirror prints its key columns as the master does.
func (m *Mirror) ConvertKey(key schema.Key) (schema.Key, bool) { return key, true }

// RestoreKey returns key.
func (m *Mirror) RestoreKey(key schema.Key) schema.Key { return key }

// ReadRows visits the rows with keys, or all rows if keys is nil, without the retyped columns.
func (m *Mirror) ReadRows(ctx context.Context, keys []schema.Key, visit func(schema.Row) error) error {
	query := source.Query{
		Table:   &schema.Table{SQL: m.qualifyTable(), Key: m.key},
		Columns: m.columns[:len(m.query.Columns)],
	}
	return m.backend.DB.ReadRows(ctx, query, source.Filter{Values: keys}, visit)
}

// LoadRows inserts the rows of a backfill by COPY. It is idempotent, as it replaces rows that exist.
func (m *Mirror) LoadRows(ctx context.Context, rows []schema.Row) error {
	err := m.backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
		return m.copyRows(ctx, conn, m.qualifyTable(), rows, nil)
	})
	if postgres.GetSQLState(err) == postgres.UniqueViolation {
		return m.ReplaceRows(ctx, rows, nil, target.Batch{})
	}
	return err
}

func (m *Mirror) copyRows(
	ctx context.Context, conn postgres.Conn, table string, rows []schema.Row, changeTime []byte,
) error {
	if len(rows) == 0 {
		return nil
	}
	extendRow := func(row schema.Row) schema.Row { return append(m.appendRetypedValues(row), changeTime) }
	return conn.CopyFrom(ctx, table, xslices.Map(rows, extendRow))
}

// appendRetypedValues extends a row of the master's query to one with all of the mirror's columns.
func (m *Mirror) appendRetypedValues(row schema.Row) schema.Row {
	row = slices.Clip(row)
	for _, index := range m.retypedIndexes {
		value := row[index]
		switch column := m.columns[len(row)]; {
		case column.IsInteger():
			value = rule.ConvertToInteger(value)
		case column.IsExactNumeric() && m.query.Columns[index].IsText():
			value = convertToDecimal(value)
		}
		row = append(row, value)
	}
	return row
}

// ReplaceRows stores rows and deletes deletedKeys. In the same transaction, it forwards the old and new match values
// of the rows that changed. A change to a column that the rule does not use is not forwarded.
func (m *Mirror) ReplaceRows(
	ctx context.Context, rows []schema.Row, deletedKeys []schema.Key, batch target.Batch,
) error {
	err := m.refreshRows(ctx, rows, deletedKeys, batch)
	if postgres.GetSQLState(err) == postgres.UniqueViolation {
		// Concurrent parts of a batch had two texts of one key, such as 1.0 and 1.00, and inserted the same row.
		return m.refreshRows(ctx, rows, deletedKeys, batch)
	}
	return err
}

type mirrorRefreshFields struct {
	Mirror string
	Filter postgres.Predicate
}

func (m *Mirror) refreshRows(
	ctx context.Context, rows []schema.Row, deletedKeys []schema.Key, batch target.Batch,
) error {
	changes, err := rule.DiffMirrorRows(ctx, m, len(m.key), rows, deletedKeys)
	if err != nil || len(changes) == 0 {
		return err
	}
	return m.backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
		return rule.WriteMirrorChanges(ctx, conn, m, changes, batch)
	})
}

// writeRows deletes staleKeys, and then inserts newRows.
func (m *Mirror) writeRows(
	ctx context.Context, conn postgres.Conn, staleKeys []schema.Key, newRows []schema.Row, watermark state.Watermark,
) error {
	var args postgres.Args
	fields := mirrorRefreshFields{Mirror: m.qualifyTable(), Filter: args.MatchKeys(m.key, staleKeys)}
	if err := conn.QueryRows(ctx, templates.Render("mirror_refresh", fields), args, nil); err != nil {
		return err
	}
	return m.copyRows(ctx, conn, m.qualifyTable(), newRows, strconv.AppendInt(nil, watermark.CommitTime, 10))
}

// appendMatchValue appends the match value of a row of the master's query, unless a part of it is NULL.
func (m *Mirror) appendMatchValue(values []schema.Key, row schema.Row) []schema.Key {
	if value, ok := m.appendRetypedValues(row).EncodeKeyAt(m.matchColumnIndexes); ok {
		return append(values, value)
	}
	return values
}

func (m *Mirror) encodeKey(row schema.Row) schema.Key { return schema.EncodeKey(row[:len(m.key)]) }
