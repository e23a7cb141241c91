package mysql

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func newColumn(name, declaredType string) schema.Column {
	return schema.Column{
		Name:         name,
		SQL:          QuoteIdentifier(name),
		DeclaredType: declaredType,
		BaseType:     MapBaseType(declaredType),
	}
}

func TestMapBaseType_HoldsEveryValue(t *testing.T) {
	for expected, declaredTypes := range map[string][]string{
		"smallint":                    {"tinyint(3) unsigned", "smallint", "year"},
		"integer":                     {"smallint unsigned", "mediumint unsigned", "int(11)"},
		"bigint":                      {"int unsigned", "bigint"},
		"numeric":                     {"bigint(20) unsigned zerofill", "decimal(10,2)", "bit(64)"},
		"double precision":            {"float(7,2)", "double"},
		"date":                        {"date"},
		"json":                        {"json"},
		"timestamp without time zone": {"datetime(6)"},
		"timestamp with time zone":    {"timestamp"},
		"bytea":                       {"binary(4)", "varbinary(9)", "mediumblob", "point", "vector(3)"},
		"text":                        {"varchar(5)", "enum('blob','unsigned')", "time(3)", "inet6"},
	} {
		for _, declaredType := range declaredTypes {
			assert.Equal(t, expected, MapBaseType(declaredType), declaredType)
		}
	}
}

func TestSelectKey_TakesFirstUsableIndex(t *testing.T) {
	columns := []schema.Column{{Name: "a", NotNull: true}, {Name: "b", NotNull: true}, {Name: "nullable"}}
	for _, test := range []struct {
		indexes  [][]string
		expected string
	}{
		{indexes: [][]string{{"b", "a"}, {"a"}}, expected: "b a"},
		{indexes: [][]string{{"a", "nullable"}, {"b"}}, expected: "b"},
		{indexes: [][]string{{"my_row_id"}, {"", "b"}, {"a"}}, expected: "a"},
	} {
		key := selectKey(columns, test.indexes)
		assert.Equal(t, test.expected, strings.Join(schema.ListColumnNames(key), " "))
	}
	assert.Nil(t, selectKey(columns, [][]string{{"nullable", "a"}}))
}

func TestRowLayout_SkipsHiddenPrimaryKey(t *testing.T) {
	layout := RowLayout{indexes: map[string]int{}}
	layout.addColumn(newColumn("a", "int"), 2)
	layout.addColumn(newColumn("b", "time /* mariadb-5.3 */"), 3)
	assert.Equal(t, []int{2, 1}, layout.FindIndexes([]string{"b", "a"}))
	assert.Equal(t, 3, layout.MinColumnCount)
	assert.Nil(t, layout.FindIndexes([]string{"a", "my_row_id"}))

	layout.addColumn(newColumn("c", "time(3) /* mariadb-5.3 */"), 4)
	assert.Equal(t, "c", layout.UnsizedColumn)
	assert.Nil(t, layout.FindIndexes([]string{"a"}))
}

func TestQuoteIdentifier_DoublesBackticks(t *testing.T) {
	assert.Equal(t, "`shop`.`a``b.c`", QuoteIdentifier("shop", "a`b.c"))
}
