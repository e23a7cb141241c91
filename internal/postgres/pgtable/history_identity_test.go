package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/state"
)

var typeIDs = map[string]uint32{"bigint": 20, "integer": 23, "text": 25, "character varying": 1043, "numeric": 1700}

// newIdentity numbers the columns of table from 1.
func newIdentity(table *schema.Table) state.TableIdentity {
	identity := state.TableIdentity{
		TableID:     table.ID,
		HistoryName: "public." + table.Name,
		Key:         schema.ListColumnNames(table.Key),
	}
	for i, column := range table.Columns {
		modifier := -1
		if column.Length > 0 {
			modifier = column.Length + 4
		}
		identity.Columns = append(identity.Columns, state.ColumnIdentity{
			Name:     column.Name,
			Number:   i + 1,
			TypeID:   typeIDs[column.BaseType],
			Modifier: modifier,
			Base:     column.BaseType,
		})
	}
	return identity
}

func diffTables(before, after *schema.Table) SchemaChange {
	return newSchemaChange(newIdentity(before), newIdentity(after), after, nil)
}

func TestRenameColumns(t *testing.T) {
	a := newColumn("a", "text")
	b := newColumn("b", "text")
	before := newTable("erp", "orders", idColumn, a, b)
	names := []string{"a", "b", "dropped"}

	exchanged := newTable("erp", "orders", idColumn, b, a)
	assert.Equal(t, []string{"b", "a", "dropped"}, diffTables(before, exchanged).RenameColumns(names), "by number")

	exchanged.ID++
	assert.Equal(t, names, diffTables(before, exchanged).RenameColumns(names), "by name, in another table")

	replaced := newTable("erp", "orders", idColumn, b)
	assert.Equal(t, []string{"b", "dropped"}, diffTables(before, replaced).RenameColumns(names), "a replaces b")
}

func TestChangesText(t *testing.T) {
	tests := []struct {
		before, after schema.Column
		expected      bool
	}{
		{before: newColumn("c", "numeric"), after: newColumn("c", "numeric"), expected: false},
		{before: newColumn("c", "integer"), after: newColumn("c", "bigint"), expected: false},
		{before: newVarcharColumn("c", 5), after: newVarcharColumn("c", 9), expected: false},
		{before: newVarcharColumn("c", 5), after: newColumn("c", "text"), expected: false},
		{before: newColumn("c", "bigint"), after: newColumn("c", "integer"), expected: true},
		{before: newVarcharColumn("c", 9), after: newVarcharColumn("c", 5), expected: true},
		{before: newColumn("c", "text"), after: newVarcharColumn("c", 5), expected: true},
		{before: newColumn("c", "text"), after: newColumn("c", "numeric"), expected: true},
	}
	for _, test := range tests {
		change := diffTables(newTable("erp", "t", test.before), newTable("erp", "t", test.after))
		assert.Equal(t, test.expected, change.columns[0].changesText(),
			"%s to %s", test.before.DeclaredType, test.after.DeclaredType)
	}
}

func TestListRenamedLabels_IgnoresOIDsAfterRestore(t *testing.T) {
	table := newTable("erp", "orders", newColumn("tier", "public.tier"))
	before := newIdentity(table)
	before.Columns[0].Labels = []state.EnumLabel{{ID: 1, Text: "gold"}, {ID: 2, Text: "iron"}}
	labels := []state.EnumLabel{{ID: 1, Text: "platinum"}, {ID: 2, Text: "iron"}}
	after := newIdentity(table)

	former, current := newSchemaChange(before, after, table, labels).columns[0].listRenamedLabels()
	assert.Equal(t, []string{"gold"}, former)
	assert.Equal(t, []string{"platinum"}, current)

	after.TableID++
	former, _ = newSchemaChange(before, after, table, labels).columns[0].listRenamedLabels()
	assert.Empty(t, former)
}
