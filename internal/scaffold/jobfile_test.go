package scaffold

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/schema"
	"onesource/internal/testenv/golden"
)

func resolveDatabase(t *testing.T, name, url string) *config.Database {
	t.Helper()
	db := &config.Database{URL: url}
	require.NoError(t, db.Resolve(name, "."))
	return db
}

func TestJobFile_QuotesNamesAndOmitsPassword(t *testing.T) {
	newPair := func(business, master string, ratio float64) ColumnPair {
		return ColumnPair{
			Business:   schema.Column{Name: business},
			Master:     schema.Column{Name: master},
			MatchRatio: ratio,
		}
	}
	text, err := JobFile{
		Name:          "orders",
		Business:      resolveDatabase(t, "business", "postgres://app:secret@erp.example/erp"),
		BusinessTable: "sales.orders",
		Master:        resolveDatabase(t, "master", "mysql://cdc@mdm.example/mdm"),
		MasterTable:   "customer",
		Rule: Rule{
			Match:      []ColumnPair{newPair("customer_id", "id", 0.98)},
			Set:        []ColumnPair{newPair("名称", "name", 0.8), newPair("tax: no", "null", 1)},
			SampleSize: 50,
		},
	}.Render()
	require.NoError(t, err)
	assert.NotContains(t, string(text), "secret")
	golden.AssertEqual(t, "testdata/jobfile.yaml", string(text))
}

func TestJobFile_RendersSkeletonIfNothingMatches(t *testing.T) {
	business := newTable("orders", "id integer key, note text", "1 urgent")
	master := newTable("customer", "guid uuid key, name text", "u Ann")
	rule, err := InferRule(t.Context(), business, master)
	require.NoError(t, err)
	text, err := JobFile{
		Name:            "orders",
		Business:        resolveDatabase(t, "business", "postgres://app@erp.example/erp"),
		BusinessTable:   "orders",
		Master:          resolveDatabase(t, "master", "mysql://cdc@mdm.example/mdm"),
		MasterTable:     "customer",
		Rule:            rule,
		BusinessColumns: business.Schema.Columns,
		MasterColumns:   master.Schema.Columns,
	}.Render()
	require.NoError(t, err)
	assert.Contains(t, string(text), "# Business columns: id, note\n")
	assert.Contains(t, string(text), "# Master columns: guid, name\n")
	_, err = config.Parse(text, "onesource.yaml")
	assert.ErrorContains(t, err, "match has no value")

	todoPattern := regexp.MustCompile(`# TODO: .*, as in `)
	job, err := config.Parse(todoPattern.ReplaceAll(text, nil), "onesource.yaml")
	require.NoError(t, err)
	assert.Equal(t, config.Pairs{{Key: "customer_id", Value: "id"}}, job.Tables[0].Masters[0].Match)
	assert.Equal(t, config.Pairs{{Key: "customer_name", Value: "name"}}, job.Tables[0].Masters[0].Set)
	assert.Equal(t, &config.Approval{MaxRows: new(int64(10_000)), Window: "10m"}, job.Approval)
}

func TestGetURLVariable_DetectsPasswords(t *testing.T) {
	for url, expected := range map[string]string{
		"postgres://app@erp.example/erp":                 "",
		"postgres://erp.example/erp":                     "",
		"postgres://app:secret@erp.example/erp":          "ERP_URL",
		"postgres://app@erp.example/erp?password=secret": "ERP_URL",
	} {
		assert.Equal(t, expected, GetURLVariable(resolveDatabase(t, "erp", url)), url)
	}
}

func TestJobFile_IsValidForMySQLAndTiDB(t *testing.T) {
	business := newTable("orders", "id integer key, customer_id integer, customer_name text", "1 1 Ann")
	master := newTable("customer", "id integer key, name text", "1 Ann")
	rule, err := InferRule(t.Context(), business, master)
	require.NoError(t, err)
	text, err := JobFile{
		Name:          "orders",
		Business:      resolveDatabase(t, "business", "mysql://app@erp.example/erp"),
		BusinessTable: "orders",
		Master:        resolveDatabase(t, "master", "tidb://reader@mdm.example/mdm"),
		MasterTable:   "customer",
		Rule:          rule,
	}.Render()
	require.NoError(t, err)
	job, err := config.Parse(text, "onesource.yaml")
	require.NoError(t, err)
	assert.Equal(t, config.CutoverInPlace, job.Tables[0].Cutover)
	assert.Equal(t, "1m", job.Databases["master"].Poll)
}
