package poll

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/source"
)

func TestListUsedColumns(t *testing.T) {
	table := &schema.Table{Name: "customer"}
	for _, name := range []string{"id", "name", "Tax No", "secret"} {
		table.Columns = append(table.Columns, schema.Column{Name: name, SQL: `"` + name + `"`})
	}
	allNames := schema.ListColumnNames(table.Columns)
	for _, test := range []struct {
		query    *source.Query
		expected []string
	}{
		{nil, allNames},
		{&source.Query{Columns: table.Columns[:1]}, []string{"id"}},
		{&source.Query{Columns: []schema.Column{{SQL: "upper(NAME)"}}}, []string{"name"}},
		{&source.Query{Where: `"Tax No" <> ''`, OrderBy: "customer.id"}, []string{"id", "Tax No"}},
		{&source.Query{Columns: []schema.Column{{SQL: "to_jsonb(customer)"}}}, allNames},
		{&source.Query{Columns: []schema.Column{{SQL: "row(customer.*)"}}}, allNames},
	} {
		actual := listUsedColumns(source.Watch{Table: table, Query: test.query})
		assert.Equal(t, test.expected, schema.ListColumnNames(actual), "%+v", test.query)
	}
}

func TestParseHash_IsModular(t *testing.T) {
	for text, expected := range map[string]uint64{
		"": 0, "7": 7, "-1": math.MaxUint64, "18446744073709551618": 2, "-18446744073709551617": math.MaxUint64,
	} {
		assert.Equal(t, expected, parseHash([]byte(text)), text)
	}
}

func TestReportedVersions_NoticesUnseenVersions(t *testing.T) {
	reported := &reportedVersions{}
	reported.recordReported([]schema.Key{"updated", "deleted"}, versions{"updated": 1})
	filter := source.Filter{Values: []schema.Key{"updated", "deleted"}}
	reported.recordRead(filter, versions{"updated": 1})
	assert.False(t, reported.hasUnseenVersion())

	for _, rows := range []versions{{"updated": 2}, {}, {"updated": 1, "deleted": 3}} {
		reported.recordRead(filter, rows)
		assert.True(t, reported.hasUnseenVersion(), rows)
		reported.beginFullComparison()
	}
}
