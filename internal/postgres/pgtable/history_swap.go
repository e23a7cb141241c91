package pgtable

import (
	"context"
	"slices"

	"onesource/internal/postgres"
	"onesource/internal/postgres/pgstate"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/state"
	"onesource/internal/target"
)

// maxHistoryChunkRows bounds a transaction, whose WAL the reader must decode before any later change.
const maxHistoryChunkRows = 100_000

// Swap is a completed cutover of a table. Its retired table and its MirrorTables have not changed since.
type Swap struct {
	History History
	// Rule is resolved against the columns that the table had at the swap.
	Rule         *Rule
	MirrorTables MirrorTables
	RetiredTable *schema.Table
	// LiveTable is nil if it has been dropped.
	LiveTable *schema.Table
	// TargetID is the ID under which the table's rejected rows are listed.
	TargetID string
	// CutoverTime is in Unix microseconds.
	CutoverTime int64
}

// HasColumns reports whether table has each of columns, by name and type.
func HasColumns(table *schema.Table, columns []schema.Column) bool {
	return !slices.ContainsFunc(columns, func(expected schema.Column) bool {
		return !slices.ContainsFunc(table.Columns, func(actual schema.Column) bool {
			return actual.Name == expected.Name && actual.DeclaredType == expected.DeclaredType
		})
	})
}

type swapDeleteFields struct {
	historyFields
	CutoverTime int64
}

// DeleteHistory deletes the swap's records, by a scan of the whole history.
func (s Swap) DeleteHistory(ctx context.Context) error {
	return s.History.Backend.ExecDDL(ctx, s.buildDelete())
}

func (s Swap) buildDelete() string {
	fields := swapDeleteFields{historyFields: s.History.buildFields(), CutoverTime: s.CutoverTime}
	return templates.Render("history_delete_swap", fields)
}

type swapInsertFields struct {
	historyFields
	expectedFields
	// Key holds the key columns of the retired table.
	Key          []schema.Column
	OwnedColumns []schema.Column
	CutoverTime  int64
	Kind         rule.RecordKind
	RejectsTable string
	TargetID     string
	// LiveTable is empty if DDL has made its key or owned columns differ from the retired table's.
	LiveTable string
}

// PlanChunks splits the retired table into key ranges for RecordHistory.
func (s Swap) PlanChunks(ctx context.Context, limits target.Limits) (*state.ChunkPlan, error) {
	return limits.PlanCoarseChunks(ctx, s.History.Backend.DB, s.RetiredTable, maxHistoryChunkRows)
}

// RecordHistory records the values that the swap replaced, in the chunks of plan that are not completed.
// It calls markDone in each chunk's transaction, so no chunk is recorded twice.
func (s Swap) RecordHistory(
	ctx context.Context, limits target.Limits, plan *state.ChunkPlan, markDone func(tx state.Querier, number int) error,
) error {
	backend := s.History.Backend
	err := limits.RunChunks(ctx, plan, func(ctx context.Context, number int, keyRange schema.KeyRange) error {
		var args postgres.Args
		insert := s.buildInsert(args.MatchFilter(s.RetiredTable.Key, source.Filter{KeyRange: keyRange}))
		return backend.RunTx(ctx, pgstate.TxOptions{}, func(conn postgres.Conn) error {
			stopLogging := backend.DB.LogBlockers(ctx, conn, "recording the history")
			defer stopLogging()
			if err := conn.QueryRows(ctx, insert, args, nil); err != nil {
				return err
			}
			return markDone(conn, number)
		})
	})
	if err != nil || plan.RowCount < maxChunkRows {
		return err
	}
	// From now on, the retired table's expected-row query probes the history for each row.
	return backend.ExecDDL(ctx, buildAnalyze(s.History.qualifyTable()))
}

func (s Swap) buildInsert(filter postgres.Predicate) string {
	qualify := func(name string) string { return s.History.Backend.QualifyName(s.MirrorTables.resolveName(name)) }
	fields := swapInsertFields{
		historyFields:  s.History.buildFields(),
		expectedFields: s.Rule.buildExpectedRows(qualify).buildFields(filter),
		Key:            s.RetiredTable.Key,
		OwnedColumns:   s.Rule.ListOwnedColumns(),
		CutoverTime:    s.CutoverTime,
		Kind:           rule.KindCutover,
		RejectsTable:   s.History.Backend.QualifyName(state.RejectsTable),
		TargetID:       s.TargetID,
	}
	fields.From.Table = s.RetiredTable.SQL
	if s.LiveTable != nil && HasColumns(s.LiveTable, slices.Concat(fields.Key, fields.OwnedColumns)) {
		fields.LiveTable = s.LiveTable.SQL
	}
	return templates.Render("history_insert_swap", fields)
}
