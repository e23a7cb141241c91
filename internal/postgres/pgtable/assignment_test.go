package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestNeedsCheckFunction(t *testing.T) {
	domain := newColumn("c", "text")
	domain.IsDomain = true
	money := newColumn("c", "numeric")
	money.DeclaredType = "numeric(8,2)"
	tests := []struct {
		column    schema.Column
		valueType string
		expected  bool
	}{
		{column: newVarcharColumn("c", 5), valueType: "text", expected: false},
		{column: newColumn("c", "bigint"), valueType: "integer", expected: false},
		{column: newColumn("c", "date"), valueType: "date", expected: false},
		{column: newColumn("c", "smallint"), valueType: "integer", expected: true},
		{column: newColumn("c", "date"), valueType: "text", expected: true},
		{column: money, valueType: "numeric", expected: true},
		{column: domain, valueType: "text", expected: true},
	}
	for _, test := range tests {
		actual := assignment{column: test.column, value: newColumn("v", test.valueType)}.needsCheckFunction()
		assert.Equal(t, test.expected, actual, "%s := %s", test.column.DeclaredType, test.valueType)
	}
}

func TestBuildCast_ConvertsIntegerToBooleanThroughText(t *testing.T) {
	toBoolean := assignment{column: newColumn("c", "boolean"), value: newColumn("v", "smallint")}
	assert.Equal(t, "m1.c2::text::boolean", toBoolean.buildCast("m1.c2"))
}

func TestNewRejectedRow_MarksOnlyForeignKeysAsConflicts(t *testing.T) {
	foreignKey := constraint{Name: "c", IsForeignKey: true}
	check := constraint{Name: "c"}
	assert.True(t, newRejectedRow("1", []byte(foreignKey.FormatReason())).IsConflict)
	assert.False(t, newRejectedRow("1", []byte(check.FormatReason())).IsConflict)
}
