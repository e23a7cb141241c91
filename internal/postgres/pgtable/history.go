package pgtable

import (
	"cmp"
	"context"
	"time"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/target"
)

// History is the audit log of one table's replaced values. All tables of a job share one history table,
// which outlives the job's other state.
type History struct {
	Backend *pgstate.Backend
	// Table is the table's name in the job file, with its schema.
	Table string
	// PipelineID is needed only to write records.
	PipelineID string
}

// historyFields select one table's records in a template.
type historyFields struct {
	HistoryTable string
	// TableName is the value of the column table_name.
	TableName   string
	PipelineID  string
	QueueTable  string
	CountsTable string
	// IsOneRow is set if the records are of one row, and so need no grouping to be counted.
	IsOneRow bool
}

func (h History) qualifyTable() string { return h.Backend.QualifyName("history") }

func (h History) buildFields() historyFields {
	return historyFields{
		HistoryTable: h.qualifyTable(),
		TableName:    h.Table,
		PipelineID:   h.PipelineID,
		QueueTable:   h.Backend.QualifyName(state.QueueTable),
		CountsTable:  h.Backend.QualifyName(state.CorrectionCountsTable),
	}
}

type historySelectFields struct {
	historyFields
	// RecordedKey is the column recorded_key, or NULL if the history's format lacks it.
	RecordedKey string
	HasReasons  bool
	// Key is the placeholder of the key to search for. It is empty to select all rows.
	Key   string
	Since int64
}

// VisitRecords visits the records written at or after since, oldest first.
// If key is not nil, it visits only those of the rows that have or had that key.
func (h History) VisitRecords(
	ctx context.Context, key *schema.Key, since time.Time, visit func(rule.Record) error,
) error {
	format, err := h.readFormat(ctx)
	if err != nil || format == historyMissing {
		return err
	}
	fields := historySelectFields{historyFields: h.buildFields(), RecordedKey: "recorded_key", Since: since.UnixMicro()}
	fields.HasReasons = format != historyFormat1
	if format == historyFormat1 {
		fields.RecordedKey = "NULL::text"
	}
	var args postgres.Args
	if key != nil {
		fields.Key = args.Add(string(*key), "text")
	}
	return h.Backend.QueryRows(ctx, templates.Render("history_select", fields), args, func(row schema.Row) error {
		changedAt, err := time.Parse("2006-01-02 15:04:05Z07", string(row[0]))
		if err != nil {
			return err
		}
		return visit(rule.Record{
			Time:      changedAt.UTC(),
			Table:     h.Backend.DB.Name + "." + h.Table,
			Key:       schema.Key(row[1]),
			Column:    string(row[2]),
			Old:       target.ToNullableString(row[3]),
			New:       target.ToNullableString(row[4]),
			Kind:      rule.RecordKind(row[5]),
			FormerKey: target.ToNullableString(row[6]),
			Reason:    cmp.Or(state.Reason(row[7]), getDefaultReason(rule.RecordKind(row[5]))),
			Master:    target.ToNullableString(row[8]),
			MasterKey: target.ToNullableString(row[9]),
		})
	})
}

// getDefaultReason returns the reason of a record that a release of format 1 wrote.
func getDefaultReason(kind rule.RecordKind) state.Reason {
	if kind == rule.KindCorrection {
		return state.ReasonUnknown
	}
	return state.Reason(kind)
}

// MergeCounts keeps the job's correction counts small. It writes nothing unless a value was replaced
// since its last call.
func (h History) MergeCounts(ctx context.Context) error {
	statement := templates.Render("history_merge_counts", h.buildFields())
	return h.Backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
		return conn.QueryRows(ctx, statement, nil, nil)
	})
}

// CountCorrections counts, for each column, the values that a cutover or a correction replaced.
func (h History) CountCorrections(ctx context.Context) ([]rule.ColumnCount, error) {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return nil, err
	}
	query := templates.Render("history_count", h.buildFields())
	return postgres.QueryCatalog[rule.ColumnCount](ctx, h.Backend, query,
		h.Table, string(rule.KindCutover), string(rule.KindCorrection))
}

type historyDeleteFields struct {
	historyFields
	// Before is a timestamptz constant. It is empty to delete all records of the table.
	Before string
}

// DeleteBefore deletes the table's records that were written before a time in Unix microseconds.
func (h History) DeleteBefore(ctx context.Context, before int64) error {
	fields := historyDeleteFields{historyFields: h.buildFields(), Before: formatTimestamp(before)}
	return h.Backend.ExecDDL(ctx, templates.Render("history_delete", fields))
}

// DeleteRecords deletes all records of the table.
func (h History) DeleteRecords(ctx context.Context) error {
	exists, err := h.HasTable(ctx)
	if err != nil || !exists {
		return err
	}
	fields := historyDeleteFields{historyFields: h.buildFields()}
	return h.Backend.ExecDDL(ctx, templates.Render("history_delete", fields))
}

// SupersedeAll detaches all records from their rows, for a table that has replaced the one they were written for.
func (h History) SupersedeAll(ctx context.Context, conn postgres.Conn) error {
	_, err := conn.ExecScript(ctx, h.buildSupersedeAll())
	return err
}

func (h History) buildSupersedeAll() string {
	return templates.Render("history_supersede", h.buildFields())
}
