package mysqltable

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// maxUpdateRows bounds the rows of one UPDATE, whose CASE takes time by their number for each of them.
const maxUpdateRows = 100

// minMarkedRows is the size from which a transaction is worth a savepoint, to keep its rows from being checked again.
const minMarkedRows = 16

// errInputsChanged rolls back a marked transaction whose rows must be checked again after all.
var errInputsChanged = errors.New("a trigger changed a column that the rule reads")

// writeRows updates rows and records their history in one transaction, which waits for no lock. It skips a row that is
// locked, or that has changed since it was read.
func (w *writer) writeRows(
	ctx context.Context, rows []*expectedRow, reasons *reasonChooser,
) (writtenCount int, skippedKeys []schema.Key, err error) {
	err = w.rule.backend.DB.RunWithoutLockWaits(ctx, func(tx mysql.NoWaitTransaction) error {
		startTime := time.Now()
		images, err := w.readImages(ctx, tx.Session, rows, getLockClause(tx.Flavor))
		if err != nil {
			return err
		}
		lockDuration := time.Since(startTime)
		var locked []*expectedRow
		for _, row := range rows {
			if slices.EqualFunc(images[row.key], row.image, target.EqualValues) {
				locked = append(locked, row)
			} else {
				skippedKeys = append(skippedKeys, row.key)
			}
		}
		writtenCount = len(locked)
		if len(locked) == 0 {
			return nil
		}
		return w.writeLockedRows(ctx, tx, locked, w.listRecords(locked, reasons), lockDuration)
	})
	if errors.Is(err, errInputsChanged) {
		w.changesInputs.Store(true)
		return w.writeRows(ctx, rows, reasons)
	}
	return writtenCount, skippedKeys, err
}

// writeLockedRows writes nothing before the UPDATE of a few rows, so that it has done little if that deadlocks.
func (w *writer) writeLockedRows(
	ctx context.Context, tx mysql.NoWaitTransaction, rows []*expectedRow, records []newRecord,
	lockDuration time.Duration,
) error {
	backend := w.rule.backend
	isMarked := len(rows) >= minMarkedRows && w.originMarker != "" && backend.ReadBinlogOffset != nil &&
		!w.changesInputs.Load()
	if isMarked {
		// MySQL logs a savepoint only after a transaction's first write.
		if err := w.history.addRecords(ctx, tx, records); err != nil {
			return err
		}
		if err := tx.Exec(ctx, "SAVEPOINT "+mysql.QuoteIdentifier(w.originMarker)); err != nil {
			return err
		}
	}
	startTime := time.Now()
	if err := w.updateRows(ctx, tx, rows); err != nil {
		return err
	}
	w.rowLimit.recordWrite(len(rows), time.Since(startTime), lockDuration)
	hasSameInputs, err := w.checkStoredValues(ctx, tx.Session, rows)
	switch {
	case err != nil:
		return err
	case isMarked && !hasSameInputs:
		return errInputsChanged
	case !isMarked:
		if err := w.history.addRecords(ctx, tx, records); err != nil {
			return err
		}
	}
	return backend.State.LockEpoch(ctx, tx.Session)
}

// getLockClause returns SKIP LOCKED only for MySQL. TiDB lacks it. On MariaDB it joins the lock's queue for a moment,
// and with no lock wait timeout it silently rolls the transaction back. A locked row is then found by bisection.
func getLockClause(flavor mysql.Flavor) string {
	if flavor == mysql.FlavorMySQL {
		return "FOR UPDATE SKIP LOCKED"
	}
	return "FOR UPDATE NOWAIT"
}

type imageFields struct{ SelectList, Table, Index, Condition, LockClause string }

func (w *writer) buildImageQuery(condition, lockClause string) (string, []schema.Column) {
	table := w.rule.table
	columns := slices.Concat(table.Key, w.query.listImageColumns())
	return templates.Render("select_images", imageFields{
		SelectList: mysql.BuildSelectList(columns),
		Table:      table.SQL,
		Index:      w.rule.details.keyIndex,
		Condition:  condition,
		LockClause: lockClause,
	}), columns
}

func (w *writer) buildKeyCondition(rows []*expectedRow) string {
	return mysql.BuildInCondition(w.rule.table.Key, xslices.Map(rows, (*expectedRow).getKey))
}

// readImages returns the current image of each of rows, by key.
func (w *writer) readImages(
	ctx context.Context, tx mysql.Session, rows []*expectedRow, lockClause string,
) (map[schema.Key]schema.Row, error) {
	table := w.rule.table
	images := make(map[schema.Key]schema.Row, len(rows))
	query, columns := w.buildImageQuery(w.buildKeyCondition(rows), lockClause)
	err := tx.VisitColumns(ctx, query, table, columns, func(values schema.Row) error {
		images[schema.EncodeKey(values[:len(table.Key)])] = values[len(table.Key):].Clone()
		return nil
	})
	return images, err
}

// updateRows groups rows by the columns that they change, so that no other value is assigned.
func (w *writer) updateRows(ctx context.Context, tx mysql.NoWaitTransaction, rows []*expectedRow) error {
	groups := map[string][]*expectedRow{}
	for _, row := range rows {
		var columnIndexes []byte
		for _, change := range row.changes {
			columnIndexes = binary.AppendVarint(columnIndexes, int64(change.columnIndex))
		}
		groups[string(columnIndexes)] = append(groups[string(columnIndexes)], row)
	}
	for _, group := range groups {
		for part := range splitBySize(group, maxUpdateRows, (*expectedRow).countBytes) {
			if err := tx.ExecUnlessBlocked(ctx, w.buildUpdate(part)); err != nil {
				return err
			}
		}
	}
	return nil
}

type updateFields struct {
	Table, Index string
	Assignments  []string
	// AutoUpdated holds the columns that keep their values, although they have ON UPDATE CURRENT_TIMESTAMP.
	AutoUpdated       []schema.Column
	Condition         string
	RestoresOriginals bool
}

func (w *writer) renderUpdate(columns []schema.Column, values []string, condition string) string {
	fields := updateFields{Table: w.rule.table.SQL, Index: w.rule.details.keyIndex, Condition: condition}
	fields.RestoresOriginals = w.kind != rule.KindCorrection
	for i, column := range columns {
		fields.Assignments = append(fields.Assignments, column.SQL+" = "+values[i])
	}
	fields.AutoUpdated = slices.DeleteFunc(slices.Clone(w.rule.details.autoUpdated), func(column schema.Column) bool {
		return slices.Contains(schema.ListColumnNames(columns), column.Name)
	})
	return templates.Render("update_rows", fields)
}

// buildUpdate takes rows that change the same columns.
func (w *writer) buildUpdate(rows []*expectedRow) string {
	var columns []schema.Column
	var values []string
	for i, first := range rows[0].changes {
		column := w.query.columns[first.columnIndex]
		literals := xslices.Map(rows, func(row *expectedRow) string {
			return formatStoredLiteral(column, row.changes[i].newValue)
		})
		columns = append(columns, column)
		values = append(values, w.buildCase(rows, literals))
	}
	return w.renderUpdate(columns, values, w.buildKeyCondition(rows))
}

// buildCase returns SQL that gives each of rows its literal.
func (w *writer) buildCase(rows []*expectedRow, literals []string) string {
	if !slices.ContainsFunc(literals, func(literal string) bool { return literal != literals[0] }) {
		return literals[0]
	}
	key := w.rule.table.Key
	hasIntegerKey := len(key) == 1 && key[0].IsInteger()
	var sql strings.Builder
	sql.WriteString("CASE")
	if hasIntegerKey {
		sql.WriteString(" " + key[0].SQL)
	}
	for i, row := range rows {
		condition := string(row.key)
		if !hasIntegerKey {
			condition = w.buildKeyCondition(rows[i : i+1])
		}
		sql.WriteString(" WHEN " + condition + " THEN " + literals[i])
	}
	return sql.String() + " END"
}

// checkStoredValues fails unless each row now holds exactly its new values, and its other owned values as they were.
// It reports whether the rest of each image is unchanged too.
func (w *writer) checkStoredValues(
	ctx context.Context, tx mysql.Session, rows []*expectedRow,
) (hasSameInputs bool, err error) {
	images, err := w.readImages(ctx, tx, rows, "")
	if err != nil {
		return false, err
	}
	hasSameInputs = true
	columnCount := len(w.query.columns)
	for _, row := range rows {
		stored := images[row.key]
		if stored == nil {
			return false, &errs.RowError{Reason: "a trigger changed the row's key"}
		}
		expected := slices.Clone(row.image)
		for _, change := range row.changes {
			expected[change.columnIndex] = change.newValue
		}
		for i, column := range w.query.columns {
			if !equalValues(column, stored[i], expected[i]) {
				const format = "column %s: a trigger or the type %s would store %.200q instead"
				return false, &errs.RowError{Reason: fmt.Sprintf(format, column.Name, column.DeclaredType, stored[i])}
			}
		}
		if !slices.EqualFunc(stored[columnCount:], expected[columnCount:], target.EqualValues) {
			hasSameInputs = false
		}
	}
	return hasSameInputs, nil
}

func (w *writer) listRecords(rows []*expectedRow, reasons *reasonChooser) []newRecord {
	var records []newRecord
	for _, row := range rows {
		for _, change := range row.changes {
			records = append(records, newRecord{
				change:   change,
				key:      row.key,
				column:   w.query.columns[change.columnIndex].Name,
				oldValue: row.image[change.columnIndex],
				kind:     w.kind,
				reason:   reasons.chooseReason(change),
			})
		}
	}
	return records
}

// RenderCorrection returns the statements of one transaction, with placeholders for its data.
func (w *writer) RenderCorrection(ctx context.Context) ([]string, error) {
	flavor, err := w.rule.backend.DB.DetectFlavor(ctx)
	condition := "(" + mysql.JoinColumns(w.rule.table.Key) + ") IN (?)"
	lock, _ := w.buildImageQuery(condition, getLockClause(flavor))
	readBack, _ := w.buildImageQuery(condition, "")
	update := w.renderUpdate(w.query.columns, slices.Repeat([]string{"?"}, len(w.query.columns)), condition)
	return []string{lock, update, readBack, w.history.buildInsertPrefix() + " VALUES (?)"}, err
}
