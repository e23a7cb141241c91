package pgtable

import (
	"io/fs"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/state"
	"onesource/internal/testenv/golden"
	"onesource/internal/xslices"
)

// cutoverTime is 2024-01-02 03:04:05.000006 UTC.
const cutoverTime = 1704164645000006

func assertStatements(t *testing.T, name string, statements ...string) {
	t.Helper()
	golden.AssertEqual(t, "testdata/"+name+".sql", strings.Join(statements, ";\n\n")+";\n")
}

func matchTestKeys(table *schema.Table) postgres.Predicate {
	var args postgres.Args
	return args.MatchKeys(table.Key, nil)
}

func newTestHistory(r *Rule) History {
	return History{Backend: r.backend, Table: "public." + r.Table.Name}
}

func newTestLiveTarget(r *Rule) *LiveTarget {
	return &LiveTarget{
		ExpectedRows: r.BuildExpectedRows(),
		History:      newTestHistory(r),
		OriginMarker: "secret-marker",
		Identity:     state.TableIdentity{Columns: []state.ColumnIdentity{{Name: "id", TypeID: 20, Modifier: -1}}},
	}
}

func TestTemplates_HaveHeaderAndFitLineLength(t *testing.T) {
	paths, err := fs.Glob(sqlFiles, "sql/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := sqlFiles.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(string(text), "{{- /*"), "%s has no header comment", path)
		for line := range strings.SplitSeq(string(text), "\n") {
			assert.LessOrEqual(t, utf8.RuneCountInString(line), 120, "%s: %s", path, line)
		}
	}
}

func TestSQL_ExpectedRows(t *testing.T) {
	assertStatements(t, "expected_rows", newSimpleRule().BuildExpectedRows().BuildQuery())
}

func TestSQL_NestedRule(t *testing.T) {
	r := newNestedRule()
	fields := r.BuildExpectedRows().buildFields(matchTestKeys(r.Table))
	assertStatements(t, "nested_rule",
		templates.Render("expected_read", fields),
		r.buildExpandQuery(&postgres.Args{}, r.Masters[1], listIndexedColumns, nil),
		templates.RenderFragment("rule_check_assignment", r.Masters[1].assignments[0].column))
}

func TestSQL_Mirror(t *testing.T) {
	mirror := newNestedRule().Masters[0].Mirror
	table := mirror.qualifyTable()
	var args postgres.Args
	statements := []string{
		mirror.buildCreateTable(table),
		mirror.buildComment(),
		templates.Render("mirror_retype", mirrorTableFields{Mirror: table, Columns: mirror.columns[1:]}),
		templates.Render("mirror_refresh", mirrorRefreshFields{Mirror: table, Filter: args.MatchKeys(mirror.key, nil)}),
	}
	assertStatements(t, "mirror", append(statements, mirror.buildIndexesAndAnalyze(table)...)...)
}

func TestSQL_ShadowTarget(t *testing.T) {
	r := newSimpleRule()
	shadow := &ShadowTarget{
		ExpectedRows: r.BuildExpectedRows(),
		ShadowTable:  ShadowTable{LiveTable: r.Table, Name: "orders_new"},
	}
	filter := matchTestKeys(r.Table)
	fields := shadow.buildShadowFields(shadow.ExpectedRows, filter)
	assertStatements(t, "shadow_target",
		templates.Render("shadow_copy_chunk", fields),
		templates.Render("shadow_list_rejected", fields),
		templates.Render("shadow_apply", fields),
		templates.Render("shadow_delete", fields),
		templates.Render("expected_changed_keys", fields),
		shadow.buildScanQuery(shadow.buildCoverageFields(filter)),
		shadow.buildCompareQuery(shadow.ExpectedRows, filter))
}

func TestSQL_LiveCorrection(t *testing.T) {
	live := newTestLiveTarget(newSimpleRule())
	assertStatements(t, "live_correction",
		live.buildDirectSetup(),
		live.buildDirectCorrection(&postgres.Args{}, nil, state.ReasonMasterChange))
}

func TestSQL_LiveCorrectionWithTriggers(t *testing.T) {
	live := newTestLiveTarget(newSimpleRule())
	filter := matchTestKeys(live.Table)
	statements := []string{
		templates.Render("live_scan", live.buildCoverageFields(filter)),
		live.buildStaleQuery(&postgres.Args{}, nil, state.ReasonMasterChange),
		live.buildUpdateSetup(2, skipLocked),
	}
	for _, statement := range live.buildUpdateBatch(nil, skipLocked) {
		statements = append(statements, statement.SQL)
	}
	index := uniqueIndex{Expressions: []string{"lower(customer_name)"}, Predicate: "true"}
	statements = append(statements, live.buildHoldersQuery(live.Table.SQL, index, filter))
	assertStatements(t, "live_correction_triggers", statements...)
}

func TestSQL_RollbackAndUndo(t *testing.T) {
	r := newSimpleRule()
	selection := rule.Selection{Columns: []string{"customer_name"}, Since: cutoverTime}
	reversal := Reversal{History: newTestHistory(r), Selection: selection}
	assertStatements(t, "rollback_and_undo",
		reversal.BuildRollbackRows(r.Table).BuildQuery(),
		reversal.BuildUndoRows(r).BuildQuery(),
		"SELECT "+BuildHistoryKey("onesource.job_key_aliases", "'1'"))
}

func TestSQL_History(t *testing.T) {
	r := newSimpleRule()
	history := newTestHistory(r)
	fields := history.buildFields()
	swap := Swap{
		History:      history,
		Rule:         r,
		RetiredTable: newTable("erp", "orders_old", r.Table.Columns...),
		LiveTable:    r.Table,
		TargetID:     "t1",
		CutoverTime:  cutoverTime,
	}
	expired := historyDeleteFields{historyFields: fields, Before: formatTimestamp(cutoverTime)}
	assertStatements(t, "history",
		swap.buildInsert(matchAllRows),
		swap.buildDelete(),
		templates.Render("history_update_groups", fields),
		templates.Render("history_delete", expired))
}

func TestSQL_Preview(t *testing.T) {
	expected := newSimpleRule().BuildExpectedRows()
	fields := previewFields{
		expectedFields:   expected.buildCoverageFields(matchAllRows),
		UniqueViolations: []string{"NULL"},
		Details:          expected.details,
		Limit:            5,
	}
	assertStatements(t, "preview",
		templates.Render("preview_count", fields),
		templates.Render("expected_count_changes", expected.buildFields(matchAllRows)))
}

func TestSQL_Republish(t *testing.T) {
	table := newSimpleRule().Table
	republisher := &Republisher{Table: table, Columns: []schema.Column{customerNameColumn}}
	fields := republisher.buildFields(matchTestKeys(table))
	assertStatements(t, "republish",
		templates.Render("republish_scan", republishScanFields{republishFields: fields, RetiredTable: "orders_old"}),
		templates.Render("republish_setup", republishSetupFields{Table: table, TimeoutMillis: 100}),
		templates.Render("republish_disable_triggers", table),
		templates.Render("republish_update", fields))
}

func TestSQL_KeepsNamesAsText(t *testing.T) {
	r := newSimpleRule()
	column := newVarcharColumn("it's \"{{.Table}}\"\n%s", 20)
	r.Table.Columns[2] = column
	r.Masters[0].assignments[0].column = column
	statement := newTestLiveTarget(r).buildDirectCorrection(&postgres.Args{}, nil, state.ReasonMasterChange)
	assert.Contains(t, statement, "\"it's \"\"{{.Table}}\"\"\n%s\" = CASE WHEN")
	assert.Contains(t, statement, "SELECT effective1, row_key, E'it''s \"{{.Table}}\"\n%s',")
}

func TestBuildDirectCorrection_PassesOriginMarkerAsParameter(t *testing.T) {
	var args postgres.Args
	statement := newTestLiveTarget(newSimpleRule()).buildDirectCorrection(&args, []schema.Key{"7"}, state.ReasonRetry)
	assert.NotContains(t, statement, "secret-marker")
	assert.Equal(t, postgres.Args{"{7}", "retry", "secret-marker"}, args)
}

func TestBuildUndoRows_RevertsColumnWithNoMasterUnconditionally(t *testing.T) {
	r := newSimpleRule()
	selection := rule.Selection{Columns: []string{"customer_name", "customer_id", "dropped"}}
	reversal := Reversal{History: newTestHistory(r), Selection: selection}
	columns := reversal.BuildUndoRows(r).from.History.Columns
	conditions := xslices.Map(columns, func(c revertedColumn) string { return c.Column.Name + ": " + c.IsReverted })
	assert.Equal(t, []string{"customer_id: true", "customer_name: NOT (m1.c2 IS NOT NULL)"}, conditions)
}
