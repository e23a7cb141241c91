package pgtable

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/errs"
	"onesource/internal/postgres"
	"onesource/internal/schema"
	"onesource/internal/state"
)

// changeTimeColumn is the last column of sql/mirror_create.sql.
const changeTimeColumn = "change_time"

type mirrorTableFields struct {
	Mirror  string
	Columns []schema.Column
	Key     []schema.Column
}

type mirrorIndexFields struct{ Mirror, Name, Operands string }

// SyncSchema creates the mirror's table, or gives its columns the master's current types.
func (m *Mirror) SyncSchema(ctx context.Context) error {
	table := m.qualifyTable()
	actual, err := m.backend.DB.LookupTable(ctx, state.Schema, m.backend.Prefix+"_"+m.ID)
	if err != nil {
		return err
	}
	if actual == nil {
		return m.backend.ExecDDL(ctx, m.buildCreateTable(table), m.backend.BuildResetGrants(table), m.buildComment())
	}
	// A mirror of format 1 lacks this column.
	if len(actual.Columns) == len(m.columns) {
		if err := m.backend.ExecDDL(ctx, "ALTER TABLE "+table+" ADD "+changeTimeColumn+" bigint"); err != nil {
			return err
		}
	}
	retypedColumns := m.findTypeChanges(actual.Columns)
	if len(retypedColumns) == 0 {
		return m.backend.ExecDDL(ctx, m.buildCaseInsensitiveIndexes(table)...)
	}
	retype := templates.Render("mirror_retype", mirrorTableFields{Mirror: table, Columns: retypedColumns})
	err = m.backend.ExecDDL(ctx, retype, m.buildComment())
	if errs.Is[*errs.RowError](err) {
		// The master's new schema fingerprint has queued a full resync, which fills the mirror again.
		return m.backend.ExecDDL(ctx, "DELETE FROM "+table, retype, m.buildComment())
	}
	return err
}

// findTypeChanges returns the columns that have another type or collation than in actualColumns.
func (m *Mirror) findTypeChanges(actualColumns []schema.Column) []schema.Column {
	var changed []schema.Column
	for i, expected := range m.columns {
		actual := actualColumns[i]
		if actual.BaseType == "name" && expected.Collation == "" {
			actual.Collation = "" // the type's own collation
		}
		if formatColumnType(actual) != formatColumnType(expected) {
			changed = append(changed, expected)
		}
	}
	return changed
}

// FinishBackfill builds the mirror's indexes and analyzes it.
func (m *Mirror) FinishBackfill(ctx context.Context) error {
	return m.backend.ExecDDL(ctx, m.buildIndexesAndAnalyze(m.qualifyTable())...)
}

func (m *Mirror) buildCreateTable(table string) string {
	return templates.Render("mirror_create", mirrorTableFields{Mirror: table, Columns: m.columns, Key: m.key})
}

// buildComment stores storedTypesHash where reuseExistingID finds it.
func (m *Mirror) buildComment() string {
	comment := "onesource's mirror of " + m.Master.Table.String()
	if m.storedTypesHash != "" {
		comment += ", definition " + m.storedTypesHash
	}
	return "COMMENT ON TABLE " + m.qualifyTable() + " IS " + postgres.QuoteLiteral(comment)
}

// listLookups returns the sets of columns by which the mirror is searched: the match, then each link.
func (m *Mirror) listLookups() [][]matchColumn {
	return append([][]matchColumn{m.match}, m.links...)
}

func (m *Mirror) buildIndexesAndAnalyze(table string) []string {
	lookups := m.listLookups()
	var statements []string
	for i, lookup := range lookups {
		usesPrimaryKey := i == 0 && m.isMatchUnique()
		if !usesPrimaryKey && !hasCaseInsensitiveColumn(lookup) {
			statements = append(statements, m.buildCreateIndex(table, strconv.Itoa(i), lookup))
		}
	}
	statements = append(statements, m.buildCaseInsensitiveIndexes(table)...)

	lookupColumns := listColumns(slices.Concat(lookups...))
	analyzedColumns := slices.DeleteFunc(slices.Clone(m.columns), func(column schema.Column) bool {
		return !slices.Contains(lookupColumns, column)
	})
	return append(statements, buildAnalyze(table+" ("+postgres.JoinColumns("", analyzedColumns)+")"))
}

func (m *Mirror) buildCaseInsensitiveIndexes(table string) []string {
	var statements []string
	for i, lookup := range m.listLookups() {
		if hasCaseInsensitiveColumn(lookup) {
			statements = append(statements, m.buildCreateIndex(table, "l"+strconv.Itoa(i), lookup))
		}
	}
	return statements
}

func (m *Mirror) buildCreateIndex(table, suffix string, lookup []matchColumn) string {
	return templates.Render("mirror_create_index", mirrorIndexFields{
		Mirror:   table,
		Name:     m.backend.Prefix + "_" + m.ID + "_" + suffix,
		Operands: joinMatchOperands("", lookup),
	})
}

// buildAnalyze samples few rows of table: enough for the planner until autovacuum analyzes it.
func buildAnalyze(table string) string {
	return "SET LOCAL default_statistics_target = 10; ANALYZE " + table
}
