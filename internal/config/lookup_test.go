package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
)

func TestSuggestName_SuggestsOnlySimilarNames(t *testing.T) {
	knownNames := []string{"id", "name", "table", "tables", "customer", "warehouse.bin", "sales.orders", "客户名称"}
	for name, expected := range map[string]string{
		"nam":                    "name",
		"tabel":                  "table",
		"tabless":                "tables",
		"CUSTMER":                "customer",
		"orders":                 "sales.orders",
		"sale.orders":            "sales.orders",
		"客户名":                    "客户名称",
		"x":                      "",
		"price":                  "",
		"supplier":               "",
		"warehouse.lot":          "",
		"订单编号":                   "",
		strings.Repeat("a", 999): "",
	} {
		assert.Equal(t, expected, config.SuggestName(name, knownNames), name)
	}
	assert.Empty(t, config.SuggestName("name", nil))
}

func TestJobSelect(t *testing.T) {
	job := &config.Job{
		Tables: []config.Table{
			{DB: "erp", Table: "orders"},
			{DB: "erp", Table: "sales.line"},
			{DB: "crm", Table: "a.lead"},
			{DB: "crm", Table: "b.lead"},
		},
		Documents: []config.Document{{Node: config.Node{DB: "erp", Table: "orders"}}},
	}
	for only, expected := range map[string]string{
		"":               "erp.orders erp.sales.line crm.a.lead crm.b.lead",
		"erp erp.orders": "erp.orders erp.sales.line",
		"ERP.Line":       "erp.sales.line",
		"crm.b.lead":     "crm.b.lead",
	} {
		selection, err := job.Select(strings.Fields(only))
		require.NoError(t, err)
		var names []string
		for _, ref := range selection {
			names = append(names, ref.String())
		}
		assert.Equal(t, expected, strings.Join(names, " "))
	}
	for only, expected := range map[string]string{
		"crm.lead":    `--only: the pipeline "crm.lead" could be "crm.a.lead" or "crm.b.lead"; write it exactly`,
		"erp.order":   `--only: there is no pipeline "erp.order"; did you mean "erp.orders"?`,
		"erp.invoice": `--only: there is no pipeline "erp.invoice"`,
	} {
		_, err := job.Select([]string{only})
		assert.EqualError(t, err, expected)
	}
}
