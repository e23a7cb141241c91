package staging

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/testenv/golden"
)

var testOwner = Owner{Job: "job", Instance: "1a2b", Pipeline: "orders"}

// openUnconnectedDB returns a pool on which no test runs a statement.
func openUnconnectedDB(t *testing.T) *mysql.DB {
	db := mysql.Open(&config.Database{Name: "staging", ParsedURL: &url.URL{Path: "/stage"}})
	t.Cleanup(db.Close)
	return db
}

func newTestTable(t *testing.T, sourceTable *schema.Table) *Table {
	t.Helper()
	table, err := NewTable(openUnconnectedDB(t), &config.Staging{Table: "orders_c"}, sourceTable, nil, testOwner)
	require.NoError(t, err)
	return table
}

func TestNewTable_RenamesColumns(t *testing.T) {
	renames := config.Pairs{{Key: "c0", Value: "c1"}, {Key: "c1", Value: "x"}}
	spec := &config.Staging{Table: "other.copy", Rename: renames}
	table, err := NewTable(openUnconnectedDB(t), spec, newSourceTable(1, newVarchar(5), newVarchar(5)), nil, testOwner)
	require.NoError(t, err)
	assert.Equal(t, "`other`.`copy`", table.table.SQL)
	assert.Equal(t, "`c1`, `x`", mysql.JoinColumns(table.table.Columns))
	assert.Equal(t, "`c1`", mysql.JoinColumns(table.table.Key))
}

func TestNewTable_ReportsEveryInvalidName(t *testing.T) {
	spec := &config.Staging{
		Table:  "copy",
		Rename: config.Pairs{{Key: "unknown", Value: "x"}, {Key: "c1", Value: "C0"}, {Key: "c2", Value: "x "}},
	}
	sourceTable := newSourceTable(1, newVarchar(5), newVarchar(5), newVarchar(5))
	_, err := NewTable(openUnconnectedDB(t), spec, sourceTable, nil, testOwner)
	problems := errs.Flatten(err)
	require.Len(t, problems, 3)
	assert.ErrorContains(t, problems[0], `"unknown"`)
	assert.ErrorContains(t, problems[1], `"C0": another column has that name`)
	assert.ErrorContains(t, problems[2], `"x ": the name is empty or ends with a space`)
}

func TestClassifyComment_KeepsStoredFormat(t *testing.T) {
	for comment, expected := range map[string]ownership{
		"Staging copy by onesource job orders 1a2b": tableOwned,
		"Staging copy by onesource job orders":      tableReleased,
		"Staging copy by onesource job orders ffff": tableForeign,
		"Staging copy by onesource job2 orders":     tableForeign,
		"":                                          tableForeign,
	} {
		assert.Equal(t, expected, testOwner.classifyComment(comment), comment)
	}
}

func TestCheckAlterable(t *testing.T) {
	table := newTestTable(t, newSourceTable(1, newVarchar(5), newVarchar(5)))
	assert.NoError(t, table.checkAlterable([]existingColumn{{name: "c0", isInKey: true}}))
	assert.ErrorContains(t, table.checkAlterable([]existingColumn{{name: "old"}}), "dropped or renamed")
	assert.ErrorContains(t, table.checkAlterable([]existingColumn{{name: "c0"}}), "source table's key")
	assert.ErrorContains(t, table.checkAlterable([]existingColumn{{name: "c1", isInKey: true}}), "source table's key")
}

func TestExplainDDLError_StopsRetryOfRowError(t *testing.T) {
	table := newTestTable(t, newSourceTable(1, newVarchar(5)))
	err := table.explainDDLError(&errs.RowError{Reason: "Data too long"})
	assert.True(t, errs.Is[*errs.Problem](err))
	assert.ErrorContains(t, err, "cannot alter staging table orders_c to match the source table: Data too long")
	assert.Equal(t, assert.AnError, table.explainDDLError(assert.AnError))
}

func TestStatements_MatchGoldenFile(t *testing.T) {
	bytea := schema.Column{BaseType: "bytea"}
	table := newTestTable(t, newSourceTable(1, newVarchar(5), bytea, newVarchar(9), bytea))
	existing := []existingColumn{
		{name: "c0", declaredType: "varchar(5)"},
		{name: "c1", declaredType: "longblob"},
		{name: "c2", declaredType: "varchar(8)"},
	}
	statements := []string{
		table.buildCreateStatement("utf8mb4_0900_bin"),
		table.buildCreateStatement(""),
		table.buildDropStatement(),
		table.buildReleaseStatement(),
		table.buildDeleteStatement([]schema.Key{"a", "'"}),
		table.buildReplaceStatement(2),
		table.buildLoadStatement("NAME"),
		newTestTable(t, newSourceTable(1, newVarchar(5))).buildLoadStatement("NAME"),
	}
	statements = append(statements, table.buildAlterStatements(existing, "")...)
	golden.AssertEqual(t, "testdata/statements.sql", strings.Join(statements, ";\n\n")+";\n")
}
