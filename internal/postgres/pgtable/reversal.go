package pgtable

import (
	"context"
	"slices"
	"strconv"

	"onesource/internal/postgres"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

// Reversal selects the history records that a rollback or an undo reverts.
type Reversal struct {
	History History
	rule.Selection
	// KeyAliases may name a table of the keys that rows got after the last row event was applied. See BuildHistoryKey.
	KeyAliases string

	// foreignKeys are those that a swap would validate only after its commit.
	foreignKeys []constraint
}

// historyJoin is the history's part of sql/expected_from.sql.
type historyJoin struct {
	historyFields
	// Key is SQL for the row's key in the history.
	Key     string
	Since   int64
	Until   int64
	Columns []revertedColumn
}

type revertedColumn struct {
	Column schema.Column
	Alias  string
	// IsReverted is true of the rows in which the column is reverted.
	IsReverted string
	// Problem is SQL for the reason why the original value cannot be restored, or NULL.
	Problem string
}

// NewReversal selects the records of columns that are effective at or after since, in Unix microseconds.
func (h History) NewReversal(
	ctx context.Context, table *schema.Table, columns []string, since int64,
) (Reversal, error) {
	constraints, err := readConstraints(ctx, h.Backend, table, rule.FindStoredColumns(table, columns))
	if err != nil {
		return Reversal{}, err
	}
	foreignKeys := slices.DeleteFunc(constraints, func(c constraint) bool { return !c.IsForeignKey || !c.IsValidated })
	selection := rule.Selection{Columns: columns, Since: since}
	return Reversal{History: h, Selection: selection, foreignKeys: foreignKeys}, nil
}

// BuildRollbackRows returns the query for table with all selected records reverted.
func (r Reversal) BuildRollbackRows(table *schema.Table) ExpectedRows {
	expected := NewUnchangedRows(r.History.Backend, table)
	expected.kind = rule.KindRollback
	expected = r.revertColumns(expected, func(schema.Column) string { return "true" })
	return expected.withConstraints(r.foreignKeys)
}

// BuildUndoRows returns the query for the table of current with those values reverted that no master supplies now.
func (r Reversal) BuildUndoRows(current *Rule) ExpectedRows {
	expected := current.BuildExpectedRows()
	expected.kind = rule.KindUndo
	return r.revertColumns(expected, func(column schema.Column) string {
		for _, value := range expected.values {
			if value.Column.Name == column.Name {
				return "NOT (" + value.isSupplied + ")"
			}
		}
		return "true" // an edit of the job file has removed the column's master
	})
}

// revertColumns replaces the values and the problem of expected by those from the history.
func (r Reversal) revertColumns(expected ExpectedRows, buildCondition func(schema.Column) string) ExpectedRows {
	join := &historyJoin{
		historyFields: r.History.buildFields(),
		Key:           BuildHistoryKey(r.KeyAliases, postgres.BuildKeyText("b.", expected.Table.Key)),
		Since:         r.Since,
		Until:         r.Until,
	}
	var values []expectedValue
	var problems []string
	for i, column := range rule.FindStoredColumns(expected.Table, r.Columns) {
		alias := "h" + strconv.Itoa(i+1)
		reverted := revertedColumn{
			Column:     column,
			Alias:      alias,
			IsReverted: buildCondition(column),
			Problem:    buildRestoreProblem(alias, column),
		}
		join.Columns = append(join.Columns, reverted)
		problems = append(problems, reverted.Problem)
		values = append(values, expectedValue{
			Ordinal:   i + 1,
			Column:    column,
			SQL:       templates.RenderFragment("expected_value_history", reverted),
			Effective: alias + ".effective",
			Master:    nullText,
			MasterKey: nullText,
		})
	}
	expected.from.History = join
	expected.values = values
	expected.details = ""
	expected.coverage = nil
	expected.problem = buildCoalesce(problems)
	return expected
}

func buildRestoreProblem(alias string, column schema.Column) string {
	conversionError := alias + ".conversion_error"
	if !column.NotNull {
		return conversionError
	}
	isOriginalNull := alias + ".effective IS NOT NULL AND " + alias + ".old_value IS NULL"
	reason := postgres.QuoteLiteral("column " + column.Name + ": the original NULL breaks NOT NULL")
	return "CASE WHEN " + isOriginalNull + " THEN " + reason + " ELSE " + conversionError + " END"
}

type historyKeyFields struct{ KeyAliases, Key string }

// BuildHistoryKey returns SQL for the key under which the history has the row whose current key is the SQL key.
// The result is NULL for a row that the history cannot have. With no table keyAliases, it is key.
func BuildHistoryKey(keyAliases, key string) string {
	if keyAliases == "" {
		return key
	}
	return templates.RenderFragment("history_key", historyKeyFields{KeyAliases: keyAliases, Key: key})
}
