package mysqltable

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
	"onesource/internal/xslices"
)

// newRecord is a replaced value that is about to be recorded.
type newRecord struct {
	change
	key      schema.Key
	column   string
	oldValue []byte
	kind     rule.RecordKind
	reason   state.Reason
}

// reasonChooser tells why a value is replaced, from the work that is in the table's queue.
type reasonChooser struct {
	// masterChangeTime is that of the oldest master change that is not applied to all its rows, if there is one.
	masterChangeTime sql.NullInt64
	defaultReason    state.Reason
}

func (h History) newReasonChooser(
	ctx context.Context, kind rule.RecordKind, batch target.Batch,
) (*reasonChooser, error) {
	if kind != rule.KindCorrection {
		return &reasonChooser{defaultReason: state.Reason(kind)}, nil
	}
	chooser := &reasonChooser{}
	var resyncReason sql.NullString
	query := templates.Render("select_backlog", struct{ Queue string }{h.Backend.State.QualifyName(state.QueueTable)})
	scanRow := func(scan state.ScanFunc) error { return scan(&chooser.masterChangeTime, &resyncReason) }
	err := h.Backend.State.Query(ctx, scanRow, query, h.PipelineID)
	chooser.defaultReason = cmp.Or(state.Reason(resyncReason.String), rule.GetDefaultReason(batch))
	return chooser, err
}

func (r *reasonChooser) chooseReason(c change) state.Reason {
	hasMasterChanged := c.masterChangeTime != 0 && c.masterChangeTime >= r.masterChangeTime.Int64
	if r.masterChangeTime.Valid && hasMasterChanged {
		return state.ReasonMasterChange
	}
	return r.defaultReason
}

func (h History) buildInsertPrefix() string { return h.render("history_insert", "") }

// addRecords records and counts replaced values. tx must hold the locks of their rows.
func (h History) addRecords(ctx context.Context, tx state.Querier, records []newRecord) error {
	now, err := h.Backend.State.ReadClock(ctx, tx)
	if err != nil {
		return err
	}
	order, err := h.readEventOrder(ctx, now)
	if err != nil {
		return err
	}
	changedAt := formatTime(now)
	shared := strings.Join([]string{
		changedAt, mysql.QuoteText(h.Table), formatInteger(order.CommitTime), formatInteger(order.Ordinal),
	}, ", ")
	rows := xslices.Map(records, func(record newRecord) string {
		effective, master := changedAt, mysql.QuoteText(record.master)
		if record.master == "" {
			effective, master = formatTime(record.effectiveTime), "NULL"
		}
		return formatTuple(shared, effective, mysql.QuoteBytes([]byte(record.key)), mysql.QuoteText(record.column),
			mysql.QuoteNullableText(record.oldValue), mysql.QuoteNullableText(record.newValue),
			"'"+string(record.kind)+"'", "'"+string(record.reason)+"'", master, mysql.QuoteBytes(record.masterKey))
	})
	if err := execValues(ctx, tx, h.buildInsertPrefix(), rows); err != nil {
		return err
	}
	return h.addCounts(ctx, tx, records, now)
}

// readEventOrder returns an order that follows every earlier row event of the locked rows, and precedes every later
// one. The binlog has times in whole seconds, so its offset decides within one.
func (h History) readEventOrder(ctx context.Context, now int64) (source.EventOrder, error) {
	if h.Backend.ReadBinlogOffset == nil {
		return source.EventOrder{CommitTime: now}, nil
	}
	offset, err := h.Backend.ReadBinlogOffset(ctx)
	second := time.UnixMicro(now).Truncate(time.Second)
	return source.EventOrder{CommitTime: second.UnixMicro(), Ordinal: int64(offset)}, err
}

// countKey identifies one of the counts that status shows.
type countKey struct {
	pipelineID, column string
	reason             state.Reason
}

// countRow is a row of the table of correction counts. Writers append rows, so that none waits for another.
type countRow struct {
	countKey
	lastTime int64
	// sessionID is zero for a merged row.
	sessionID  int32
	valueCount int64
}

func (r countRow) listKeyValues() []string {
	return []string{
		mysql.QuoteText(r.pipelineID), formatInteger(r.lastTime), formatInteger(int64(r.sessionID)),
		mysql.QuoteText(r.column), mysql.QuoteText(r.reason),
	}
}

func (h History) qualifyCountsTable() string {
	return h.Backend.State.QualifyName(state.CorrectionCountsTable)
}

func (h History) addCounts(ctx context.Context, tx state.Querier, records []newRecord, now int64) error {
	sessionID := rand.Int32N(math.MaxInt32) + 1
	rows := xslices.Map(records, func(record newRecord) countRow {
		key := countKey{pipelineID: h.PipelineID, column: record.column, reason: record.reason}
		return countRow{countKey: key, lastTime: now, valueCount: 1}
	})
	return h.insertCountTotals(ctx, tx, rows, sessionID)
}

// insertCountTotals inserts one row for each countKey of rows.
func (h History) insertCountTotals(ctx context.Context, tx state.Querier, rows []countRow, sessionID int32) error {
	totals := map[countKey]countRow{}
	for _, row := range rows {
		total := totals[row.countKey]
		totals[row.countKey] = countRow{
			countKey:   row.countKey,
			lastTime:   max(total.lastTime, row.lastTime),
			sessionID:  sessionID,
			valueCount: total.valueCount + row.valueCount,
		}
	}
	var tuples []string
	for _, total := range totals {
		tuples = append(tuples, formatTuple(append(total.listKeyValues(), formatInteger(total.valueCount))...))
	}
	return execValues(ctx, tx, "INSERT INTO "+h.qualifyCountsTable(), tuples)
}

// MergeCounts keeps the job's correction counts small. It writes nothing unless a value was replaced since its last
// call.
func (h History) MergeCounts(ctx context.Context) error {
	return h.Backend.State.RunFenced(ctx, state.Asynchronous, func(tx state.Querier) error {
		var rows []countRow
		scanRow := func(scan state.ScanFunc) error {
			var row countRow
			err := scan(&row.pipelineID, &row.lastTime, &row.sessionID, &row.column, &row.reason, &row.valueCount)
			rows = append(rows, row)
			return err
		}
		err := tx.Query(ctx, scanRow, "SELECT * FROM "+h.qualifyCountsTable())
		if err != nil || !slices.ContainsFunc(rows, func(row countRow) bool { return row.sessionID != 0 }) {
			return err
		}
		// Only the rows that were read are deleted, as a writer may have appended others since.
		const pageRows = 100
		for page := range slices.Chunk(rows, pageRows) {
			keys := mysql.JoinSQL(page, func(row countRow) string { return formatTuple(row.listKeyValues()...) })
			const condition = " WHERE (pipeline, last_time, session_id, column_name, reason) IN "
			statement := "DELETE FROM " + h.qualifyCountsTable() + condition + "(" + keys + ")"
			if err := tx.Exec(ctx, h.Backend.State.DeleteByPrimaryKey(statement)); err != nil {
				return err
			}
		}
		return h.insertCountTotals(ctx, tx, rows, 0)
	})
}
