package pgtable

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestCheckOwnedColumns(t *testing.T) {
	generated := newColumn("label", "text")
	generated.GenerationExpression = "upper(note)"
	tests := []struct {
		column        schema.Column
		expectedError string
	}{
		{column: newColumn("tax_no", "text")},
		{column: customerNameColumn, expectedError: "column customer_name is set twice"},
		{column: generated, expectedError: "column label is generated"},
		{column: idColumn, expectedError: "column id is part of the key or of a match"},
		{column: customerIDColumn, expectedError: "column customer_id is part of the key or of a match"},
	}
	for _, test := range tests {
		r := newSimpleRule()
		r.Masters[0].addAssignment(test.column, nameColumn)
		err := r.checkOwnedColumns()
		if test.expectedError == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, test.expectedError)
		}
	}
}

func TestCheckOwnedColumns_RefusesInputOfGeneratedMatchColumn(t *testing.T) {
	r := newSimpleRule()
	r.Masters[0].parentColumns[0].column.GenerationExpression = "length(customer_name)"
	assert.ErrorContains(t, r.checkOwnedColumns(), "column customer_name is part of the key or of a match")
}
