package schema_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/schema"
)

var orders = &schema.Table{DB: "erp", Name: "orders", Columns: []schema.Column{
	{Name: "tax_no", SQL: `"tax_no"`},
	{Name: "Code", SQL: `"Code"`},
	{Name: "CODE", SQL: `"CODE"`},
}}

func TestFindColumn_PrefersExactMatch(t *testing.T) {
	for name, expected := range map[string]string{"TAX_NO": "tax_no", `"tax_no"`: "tax_no", "CODE": "CODE"} {
		column, err := orders.FindColumn(name)
		require.NoError(t, err)
		assert.Equal(t, expected, column.Name)
	}
	_, err := orders.FindColumn("code")
	assert.ErrorContains(t, err, `could be "Code" or "CODE"`)
}

func TestFindOwnedColumn_SuggestsNoOtherColumn(t *testing.T) {
	_, err := orders.FindColumn("tax_nr")
	assert.ErrorContains(t, err, `did you mean "tax_no"?`)

	_, err = orders.FindOwnedColumn("tax_nr")
	assert.ErrorContains(t, err, `erp: table orders: there is no column "tax_nr"`)
	assert.NotContains(t, err.Error(), "tax_no")
	assert.True(t, errs.Is[*config.NotFoundError](err))

	column, err := orders.FindOwnedColumn("Tax_No")
	require.NoError(t, err)
	assert.Equal(t, "tax_no", column.Name)
}

func TestFindColumnIndexes_ComparesSQL(t *testing.T) {
	columns := []schema.Column{{SQL: `"CODE"`}, {Name: "tax_no", SQL: "upper(tax_no)"}}
	assert.Equal(t, []int{2, -1}, schema.FindColumnIndexes(columns, orders.Columns))
}

func TestColumnHasCanonicalText(t *testing.T) {
	for column, expected := range map[schema.Column]bool{
		{BaseType: "bigint"}:                true,
		{BaseType: "text"}:                  true,
		{BaseType: "mood", IsEnum: true}:    true,
		{BaseType: "text", Collation: "ci"}: false,
		{BaseType: "bpchar"}:                false,
		{BaseType: "numeric"}:               false,
	} {
		assert.Equal(t, expected, column.HasCanonicalText(), "%+v", column)
	}
}

func TestExplainSQLError_QuotesTheExpression(t *testing.T) {
	const expected = "erp: table orders: 1 / 0: division by zero\n  Correct the job file."
	for _, serverErr := range []error{
		&errs.RowError{Reason: "division by zero"},
		&errs.Problem{Message: "division by zero", Hint: "replaced"},
	} {
		assert.EqualError(t, schema.ExplainSQLError(serverErr, orders, "1\n  / 0"), expected)
	}
	assert.Same(t, io.EOF, schema.ExplainSQLError(io.EOF, orders, "1"))
}
