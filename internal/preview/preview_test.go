package preview

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/document"
	"onesource/internal/rule"
	"onesource/internal/schema"
)

func TestResult_JSONHasFieldsOfOneKindOfPipeline(t *testing.T) {
	actual, err := json.Marshal([]Result{
		{Table: "erp.orders", Corrections: &rule.Preview{}},
		{Table: "erp.invoice", Documents: []document.Sample{{Key: "1"}}},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `[
		{"table": "erp.orders", "rows": 0, "rows_changed": 0, "columns": null, "samples": null,
			"rejected": 0, "rejected_samples": null, "coverage": null},
		{"table": "erp.invoice", "documents": [{"key": "1", "documents": null}]}
	]`, string(actual))
}

func TestParseKeys(t *testing.T) {
	table := &schema.Table{Name: "invoice", Key: []schema.Column{{Name: "year"}, {Name: "number"}}}
	keys, err := parseKeys(nil, table)
	require.NoError(t, err)
	assert.Nil(t, keys)

	keys, err = parseKeys([]string{"2020,1", "2021,7"}, table)
	require.NoError(t, err)
	assert.Equal(t, []schema.Key{"2020,1", "2021,7"}, keys)

	_, err = parseKeys([]string{"2020", "2021,7"}, table)
	assert.ErrorContains(t, err, "year, number")
}
