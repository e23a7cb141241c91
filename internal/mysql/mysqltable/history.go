package mysqltable

import (
	"context"
	"fmt"
	"time"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

var _ rule.History = History{}

const historyTable = "history"

// History is the audit log of one table's replaced values.
type History struct {
	Backend *Backend
	// Table is the table's name, with its schema.
	Table string
	// PipelineID is needed only to write records.
	PipelineID string
}

// historyFields select one table's records in a template.
type historyFields struct {
	History string
	// TableName is a constant.
	TableName string
	Condition string
}

func (h History) qualifyTable() string { return h.Backend.State.QualifyName(historyTable) }

func (h History) render(template, condition string) string {
	fields := historyFields{History: h.qualifyTable(), TableName: mysql.QuoteText(h.Table), Condition: condition}
	return templates.Render(template, fields)
}

// formatTime converts Unix microseconds to a DATETIME constant. The history's times are in UTC.
func formatTime(microseconds int64) string {
	return time.UnixMicro(max(microseconds, 0)).UTC().Format("'" + time.DateTime + ".000000'")
}

// Create creates the job's history table. It is idempotent.
func (h History) Create(ctx context.Context) error {
	// By default each TiDB node takes ids from its own range, but visitRecordPages needs them to increase.
	const options = tableOptions + " /*T![auto_id_cache] AUTO_ID_CACHE = 1 */"
	columns := templates.RenderFragment("history_columns", struct{}{})
	return h.Backend.createTable(ctx, historyTable, []string{columns}, options)
}

// HasTable reports whether the job has a history table.
func (h History) HasTable(ctx context.Context) (bool, error) {
	return h.Backend.State.HasTable(ctx, historyTable)
}

// DropAll drops the history table of the whole job. With onlyIfEmpty, it keeps one that has records.
func (h History) DropAll(ctx context.Context, onlyIfEmpty bool) error {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return err
	}
	hasRecords, err := h.Backend.DB.Session().QueryString(ctx, "SELECT 1 FROM "+h.qualifyTable()+" LIMIT 1")
	if err != nil || (onlyIfEmpty && hasRecords != "") {
		return err
	}
	return h.Backend.State.Exec(ctx, "DROP TABLE "+h.qualifyTable())
}

// VisitRecords visits the records written at or after since, oldest first.
// If key is not nil, it visits only those of the rows that have or had that key.
func (h History) VisitRecords(
	ctx context.Context, key *schema.Key, since time.Time, visit func(rule.Record) error,
) error {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return err
	}
	condition := "changed_at >= " + formatTime(since.UnixMicro())
	if key != nil {
		condition += fmt.Sprintf(" AND (row_key = %s OR recorded_key = %[1]s)", mysql.QuoteBytes([]byte(*key)))
	}
	return h.Backend.DB.Session().VisitRows(ctx, h.render("history_select", condition), func(row schema.Row) error {
		return visit(rule.Record{
			Time:      time.UnixMicro(parseInteger(row[0])).UTC(),
			Table:     h.Backend.DB.Name + "." + h.Table,
			Key:       schema.Key(row[1]),
			Column:    string(row[2]),
			Old:       target.ToNullableString(row[3]),
			New:       target.ToNullableString(row[4]),
			Kind:      rule.RecordKind(row[5]),
			FormerKey: target.ToNullableString(row[6]),
			Reason:    state.Reason(row[7]),
			Master:    target.ToNullableString(row[8]),
			MasterKey: target.ToNullableString(row[9]),
		})
	})
}

// CountCorrections counts, for each column, the values that a correction replaced.
func (h History) CountCorrections(ctx context.Context) ([]rule.ColumnCount, error) {
	var counts []rule.ColumnCount
	query := h.render("history_count", "kind = '"+string(rule.KindCorrection)+"'")
	err := h.Backend.DB.Session().VisitRows(ctx, query, func(row schema.Row) error {
		counts = append(counts, rule.ColumnCount{Column: string(row[0]), Values: parseInteger(row[1])})
		return nil
	})
	return counts, err
}

// DeleteBefore deletes the table's records that were written before a time in Unix microseconds.
func (h History) DeleteBefore(ctx context.Context, before int64) error {
	return h.modifyRecords(ctx, "changed_at < "+formatTime(before), "DELETE FROM "+h.qualifyTable())
}

// DeleteRecords deletes all records of the table.
func (h History) DeleteRecords(ctx context.Context) error {
	return h.modifyRecords(ctx, "true", "DELETE FROM "+h.qualifyTable())
}

// modifyRecords runs a DELETE or an UPDATE on the table's records that meet condition, in short transactions.
func (h History) modifyRecords(ctx context.Context, condition, statement string) error {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return err
	}
	return h.visitIDPages(ctx, condition, func(page []recordID) error {
		ids := mysql.JoinSQL(page, func(record recordID) string { return formatInteger(record.id) })
		return h.Backend.State.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
			return tx.Exec(ctx, statement+" WHERE id IN ("+ids+")")
		})
	})
}

type recordID struct {
	id  int64
	key schema.Key
}

// visitIDPages visits the table's records that meet condition, in the order of their ids.
func (h History) visitIDPages(ctx context.Context, condition string, visit func([]recordID) error) error {
	var lastID int64
	for {
		var page []recordID
		query := h.render("history_select_ids", condition+" AND id > "+formatInteger(lastID))
		err := h.Backend.DB.Session().VisitRows(ctx, query, func(row schema.Row) error {
			page = append(page, recordID{id: parseInteger(row[0]), key: schema.Key(row[1])})
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		lastID = page[len(page)-1].id
	}
}
