package mysqltable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/approval"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// ConvertRow changes nothing, as a mirror stores values as the master has them.
func (m *Mirror) ConvertRow(schema.Row) *errs.RowError { return nil }

// ConvertKey returns key, as a mirror holds the master's text of it.
func (m *Mirror) ConvertKey(key schema.Key) (schema.Key, bool) { return key, true }

// RestoreKey returns key.
func (m *Mirror) RestoreKey(key schema.Key) schema.Key { return key }

func (m *Mirror) encodeKey(row schema.Row) schema.Key {
	return schema.EncodeKey(row[:len(m.GetMasterTable().Key)])
}

func (m *Mirror) formatKey(key schema.Key) string {
	if m.hasIntegerKey() {
		return mysql.FormatLiteral(m.describeKeyColumn(), []byte(key))
	}
	return mysql.QuoteBytes([]byte(key))
}

func (m *Mirror) buildKeyCondition(keys []schema.Key) string {
	return keyColumn + " IN (" + mysql.JoinSQL(keys, m.formatKey) + ")"
}

// ReadRows visits the rows with keys, or all rows if keys is nil.
func (m *Mirror) ReadRows(ctx context.Context, keys []schema.Key, visit func(schema.Row) error) error {
	var columns []string
	for i := range m.master.Query.Columns {
		columns = append(columns, formatValueColumn(i))
	}
	session := m.backend.DB.Session()
	query := "SELECT " + strings.Join(columns, ", ") + " FROM " + m.qualifyTable()
	if keys == nil {
		return session.VisitRows(ctx, query, visit)
	}
	for page := range slices.Chunk(keys, mysql.MaxStatementKeys) {
		if err := session.VisitRows(ctx, query+" WHERE "+m.buildKeyCondition(page), visit); err != nil {
			return err
		}
	}
	return nil
}

// LoadRows stores the rows of a backfill. It is idempotent, as it replaces rows that exist.
func (m *Mirror) LoadRows(ctx context.Context, rows []schema.Row) error {
	return m.backend.State.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		return m.storeRows(ctx, tx, m.qualifyTable(), rows, 0)
	})
}

func (m *Mirror) storeRows(
	ctx context.Context, tx state.Querier, table string, rows []schema.Row, changeTime int64,
) error {
	typedColumns := m.listTypedColumns()
	formatRow := func(row schema.Row) string {
		values := []string{m.formatKey(m.encodeKey(row)), formatInteger(changeTime)}
		values = append(values, xslices.Map(row, mysql.QuoteBytes)...)
		for _, typed := range typedColumns {
			values = append(values, mysql.FormatLiteral(typed.column, typed.convertValue(row)))
		}
		return formatTuple(values...)
	}
	if slices.ContainsFunc(rows, func(row schema.Row) bool { return len(m.encodeKey(row)) > maxKeyBytes }) {
		return &errs.RowError{Reason: fmt.Sprintf("the master's key is longer than %d bytes", maxKeyBytes)}
	}
	return execValues(ctx, tx, withoutStrictMode+"REPLACE INTO "+table, xslices.Map(rows, formatRow))
}

// withoutStrictMode is read only by MariaDB, whose strict mode fails the literal of a character that a character set
// lacks, although that gives NULL. Every value of a mirror is checked before it is stored.
const withoutStrictMode = "/*M! SET STATEMENT sql_mode = '' FOR */ "

// ReplaceRows stores rows and deletes deletedKeys. In the same transaction, it forwards the old and new match values
// of the rows that changed.
func (m *Mirror) ReplaceRows(
	ctx context.Context, rows []schema.Row, deletedKeys []schema.Key, batch target.Batch,
) error {
	changes, err := rule.DiffMirrorRows(ctx, m, len(m.GetMasterTable().Key), rows, deletedKeys)
	if err != nil || len(changes) == 0 {
		return err
	}
	return m.backend.State.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		return rule.WriteMirrorChanges(ctx, tx, m, changes, batch)
	})
}

// DescribeColumns names the master, and its column or expression for each value of a row.
func (m *Mirror) DescribeColumns() state.MirrorLabel { return m.master.DescribeColumns() }

// ReadMasterRows visits the master's current rows with keys, and returns those that cannot be computed.
func (m *Mirror) ReadMasterRows(
	ctx context.Context, keys []schema.Key, visit approval.VisitFunc,
) ([]schema.RejectedRow, error) {
	return m.master.ReadRows(ctx, keys, visit)
}

// ReadStoredRows visits the mirror's committed rows with keys.
func (m *Mirror) ReadStoredRows(ctx context.Context, keys []schema.Key, visit approval.VisitFunc) error {
	return m.ReadRows(ctx, keys, func(row schema.Row) error { return visit(m.encodeKey(row), row) })
}

// WriteChanges writes in tx, which must be a transaction of the mirror's backend.
func (m *Mirror) WriteChanges(
	ctx context.Context, tx state.Querier, changes []target.RowChange, watermark state.Watermark,
) error {
	var deletedKeys []schema.Key
	var newRows []schema.Row
	for _, change := range changes {
		if change.New == nil {
			deletedKeys = append(deletedKeys, change.Key)
		} else {
			newRows = append(newRows, change.New)
		}
	}
	for page := range slices.Chunk(deletedKeys, mysql.MaxStatementKeys) {
		statement := "DELETE FROM " + m.qualifyTable() + " WHERE " + m.buildKeyCondition(page)
		if err := tx.Exec(ctx, m.backend.State.DeleteByPrimaryKey(statement)); err != nil {
			return err
		}
	}
	return m.storeRows(ctx, tx, m.qualifyTable(), newRows, watermark.CommitTime)
}

// ListMatchValues returns the values by which other rows match the old and the new row.
func (m *Mirror) ListMatchValues(change target.RowChange) []schema.Key {
	var values []schema.Key
	for _, row := range []schema.Row{change.Old, change.New} {
		if row == nil {
			continue
		}
		value := xslices.Map(m.match, func(typed typedColumn) []byte { return typed.convertValue(row) })
		if !slices.ContainsFunc(value, func(part []byte) bool { return part == nil }) {
			values = append(values, schema.EncodeKey(value))
		}
	}
	return values
}
