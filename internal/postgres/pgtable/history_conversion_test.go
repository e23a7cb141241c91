package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSQL_HistoryConversion(t *testing.T) {
	before := newTable("erp", "sales", newColumn("id", "text"), newColumn("total", "text"))
	after := newTable("erp", "orders", idColumn, newColumn("amount", "numeric"))
	history := History{Backend: newTestBackend(), Table: "public.orders"}
	statements, lostKey := history.buildConversion(diffTables(before, after), []string{"total"})
	assert.Empty(t, lostKey)
	assertStatements(t, "history_conversion", statements...)
}

func TestBuildConversion_IsEmptyForUnchangedTable(t *testing.T) {
	r := newSimpleRule()
	change := diffTables(r.Table, r.Table)
	statements, lostKey := newTestHistory(r).buildConversion(change, []string{"customer_name"})
	assert.Empty(t, statements)
	assert.Empty(t, lostKey)
}

func TestBuildConversion_SupersedesRecordsOfDroppedKey(t *testing.T) {
	before := newTable("erp", "orders", nameColumn, idColumn)
	before.Key = before.Columns[1:]
	history := History{Backend: newTestBackend(), Table: "public.orders"}
	statements, lostKey := history.buildConversion(diffTables(before, newTable("erp", "orders", nameColumn)), nil)
	assert.Equal(t, []string{history.buildSupersedeAll()}, statements)
	assert.Equal(t, "id", lostKey)
}
