package mysql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/testenv/golden"
)

func TestBuildInCondition_OmitsUnrepresentableKeys(t *testing.T) {
	columns := []schema.Column{newColumn("a", "int"), newColumn("b", "int")}
	keys := []schema.Key{"1,2", "x,2", "3", "4,5"}
	assert.Equal(t, "(`a`, `b`) IN ((1, 2), (4, 5))", BuildInCondition(columns, keys))
	assert.Equal(t, "false", BuildInCondition(columns, []schema.Key{"x,2"}))
}

func TestBuildInCondition_ComparesJSONByEquality(t *testing.T) {
	condition := BuildInCondition([]schema.Column{newColumn("j", "json")}, []schema.Key{"1", "2"})
	assert.Equal(t, "((`j`) = (CAST(_utf8mb4 X'31' AS JSON)) OR (`j`) = (CAST(_utf8mb4 X'32' AS JSON)))", condition)
}

func TestBuildDenseInCondition(t *testing.T) {
	columns := []schema.Column{newColumn("id", "bigint")}
	condition, isDense := buildDenseInCondition(columns, []schema.Key{"5", "1", "2", "4"})
	assert.True(t, isDense)
	assert.Equal(t, "`id` BETWEEN 1 AND 5 AND `id` + 0 IN (5, 1, 2, 4)", condition)

	for _, keys := range [][]schema.Key{
		{"6", "1", "2", "4"},
		{"1", "2 OR 1"},
		{"-9223372036854775808", "9223372036854775807"},
	} {
		_, isDense := buildDenseInCondition(columns, keys)
		assert.False(t, isDense, keys)
	}
}

func TestBuildRangeCondition_ExpandsCompositeKey(t *testing.T) {
	columns := []schema.Column{newColumn("a", "int"), newColumn("b", "int")}
	assert.Equal(t, "true", buildRangeCondition(columns, schema.KeyRange{}))
	keyRange := schema.KeyRange{After: new(schema.Key("1,2")), Until: new(schema.Key("3,4"))}
	assert.Equal(t, "true AND (`a` > 1 OR (`a` = 1 AND (`b` > 2))) AND (`a` < 3 OR (`a` = 3 AND (`b` <= 4)))",
		buildRangeCondition(columns, keyRange))
}

func TestSelectStatements_MatchGoldenFile(t *testing.T) {
	columns := []schema.Column{newColumn("id", "int"), newColumn("kind", "enum('a')"), newColumn("weight", "float")}
	table := &schema.Table{SQL: "`shop`.`item`", Columns: columns, Key: columns[:2]}
	plain := source.Query{Table: table, Columns: columns}
	filtered := source.Query{Table: table, Columns: columns, Where: "(weight > 0)", OrderBy: "weight -- comment"}
	statements := []string{
		buildSelect(plain, "true"),
		buildKeySelect(filtered, columns[:1], []schema.Key{"1", "100"}),
		buildIndexedSelect(filtered, table.Key, []schema.Key{"1,a", "x,a"}, MaxStatementKeys),
		buildNthKeySelect(table, schema.KeyRange{}, 1000),
	}
	golden.AssertEqual(t, "testdata/select.sql", strings.Join(statements, ";\n\n")+";\n")
}
