package mysqltable

import (
	"context"
	"maps"
	"slices"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// storedRecord is a history record that a rollback or an undo may revert.
type storedRecord struct {
	id                 int64
	column             string
	oldValue, newValue []byte
	effectiveTime      int64
}

// recordsByKey has each row's records, the newest first.
type recordsByKey map[schema.Key][]storedRecord

func buildSelectionCondition(selection rule.Selection) string {
	condition := "superseded_at IS NULL AND effective >= " + formatTime(selection.Since)
	if selection.Until != 0 {
		condition += " AND effective < " + formatTime(selection.Until)
	}
	return condition
}

func buildRowKeyCondition(keys []schema.Key) string {
	quoteKey := func(key schema.Key) string { return mysql.QuoteBytes([]byte(key)) }
	return "row_key IN (" + mysql.JoinSQL(keys, quoteKey) + ")"
}

func (h History) readRecords(ctx context.Context, keys []schema.Key, selection rule.Selection) (recordsByKey, error) {
	records := recordsByKey{}
	query := h.render("history_select_chains", buildRowKeyCondition(keys)+" AND "+buildSelectionCondition(selection))
	err := h.Backend.DB.Session().VisitRows(ctx, query, func(row schema.Row) error {
		row = row.Clone()
		key := schema.Key(row[0])
		records[key] = append(records[key], storedRecord{
			id:            parseInteger(row[1]),
			column:        string(row[2]),
			oldValue:      row[3],
			newValue:      row[4],
			effectiveTime: parseInteger(row[5]),
		})
		return nil
	})
	return records, err
}

// visitRecordPages visits all selected records. Those of one row are in one page: that of the row's oldest record.
func (h History) visitRecordPages(ctx context.Context, selection rule.Selection, visit func(recordsByKey) error) error {
	return h.visitIDPages(ctx, buildSelectionCondition(selection), func(page []recordID) error {
		keys := xslices.Map(page, func(record recordID) schema.Key { return record.key })
		records, err := h.readRecords(ctx, schema.DeduplicateKeys(keys), selection)
		if err != nil {
			return err
		}
		maps.DeleteFunc(records, func(_ schema.Key, rowRecords []storedRecord) bool {
			return slices.ContainsFunc(rowRecords, func(record storedRecord) bool { return record.id < page[0].id })
		})
		return visit(records)
	})
}
