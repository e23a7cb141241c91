package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

func newTestShadowTable(liveColumns ...schema.Column) *ShadowTable {
	liveTable := newTable("erp", "orders", liveColumns...)
	return &ShadowTable{Backend: newTestBackend(), LiveTable: liveTable, Name: "orders_new"}
}

func TestPlanColumnChanges_FollowsLiveTable(t *testing.T) {
	requiredName := customerNameColumn
	requiredName.NotNull = true
	added := newColumn("note", "text")
	added.Collation = `pg_catalog."C"`
	added.NotNull = true
	generated := newColumn("label", "text")
	generated.GenerationExpression = "upper(note)"
	shadow := newTestShadowTable(idColumn, newVarcharColumn("customer_name", 40), added, generated)

	changes, notNullColumns, err := shadow.planColumnChanges([]schema.Column{idColumn, requiredName})
	require.NoError(t, err)
	statements := xslices.Map(changes, func(change ColumnChange) string { return change.SQL })
	assertStatements(t, "shadow_columns", statements...)
	assert.Equal(t, "customer_name", changes[0].Retyped.Name)
	assert.Equal(t, []schema.Column{added}, notNullColumns)
}

func TestPlanColumnChanges_RefusesDroppedRenamedOrRedefinedColumn(t *testing.T) {
	generated := nameColumn
	generated.GenerationExpression = "id::text"
	for _, liveColumns := range [][]schema.Column{{idColumn}, {idColumn, customerNameColumn}, {idColumn, generated}} {
		_, _, err := newTestShadowTable(liveColumns...).planColumnChanges([]schema.Column{idColumn, nameColumn})
		assert.ErrorContains(t, err, "column name of orders was dropped, renamed or redefined")
	}
}
