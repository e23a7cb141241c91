package staging

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

func newVarchar(length int) schema.Column {
	return schema.Column{BaseType: "character varying", Length: length}
}

// newSourceTable names the columns c0, c1 and so on. The first keyLength of them are the key.
func newSourceTable(keyLength int, columns ...schema.Column) *schema.Table {
	for i := range columns {
		columns[i].Name = fmt.Sprintf("c%d", i)
		columns[i].SQL = columns[i].Name
	}
	return &schema.Table{Name: "orders", Columns: columns, Key: columns[:keyLength]}
}

func mapTypes(keyLength int, columns ...schema.Column) []string {
	mappings := mapColumns(newSourceTable(keyLength, columns...))
	return xslices.Map(mappings, func(mapping columnMapping) string { return mapping.column.DeclaredType })
}

func TestMapColumns_ChoosesExactTypes(t *testing.T) {
	for column, expected := range map[schema.Column]string{
		{BaseType: "integer"}:                         "int",
		{BaseType: "boolean"}:                         "tinyint(1)",
		{BaseType: "real"}:                            "double",
		{BaseType: "numeric", Length: 65, Scale: 30}:  "decimal(65,30)",
		{BaseType: "numeric", Length: 66}:             "longtext",
		{BaseType: "numeric", Length: 40, Scale: 31}:  "longtext",
		{BaseType: "numeric", Length: 5, Scale: -1}:   "longtext",
		{BaseType: "numeric"}:                         "longtext",
		{BaseType: "timestamp with time zone"}:        "datetime(6)",
		{BaseType: "uuid"}:                            "char(36)",
		{BaseType: "bytea"}:                           "longblob",
		{BaseType: "jsonb"}:                           "longtext",
		{BaseType: "character varying", Length: 1000}: "varchar(1000)",
		{BaseType: "character varying", Length: 1001}: "longtext",
	} {
		assert.Equal(t, expected, mapTypes(1, schema.Column{BaseType: "bigint"}, column)[1], "%+v", column)
	}
}

func TestMapColumns_FitsKeyInIndex(t *testing.T) {
	text := schema.Column{BaseType: "text"}
	bytea := schema.Column{BaseType: "bytea"}
	integer := schema.Column{BaseType: "integer"}
	uuid := schema.Column{BaseType: "uuid"}
	for expected, key := range map[string][]schema.Column{
		"varchar(768)":                                  {text},
		"varchar(20) varchar(384)":                      {newVarchar(20), newVarchar(500)},
		"int varbinary(1010) varchar(252) varchar(252)": {integer, bytea, text, text},
		"char(36) varchar(732)":                         {uuid, text},
		"char(36) varchar(20) varchar(379)":             {uuid, newVarchar(20), text},
	} {
		assert.Equal(t, expected, strings.Join(mapTypes(len(key), key...), " "))
	}
}

func TestMapColumns_FitsRowSizeLimit(t *testing.T) {
	types := mapTypes(1, slices.Repeat([]schema.Column{newVarchar(1000)}, 16)...)
	assert.Equal(t, []string{"varchar(1000)", "longtext"}, types[14:])
}

func TestMapColumns_KeepsShortTextOffPageInWideTable(t *testing.T) {
	columns := slices.Repeat([]schema.Column{newVarchar(63)}, 29)
	assert.Equal(t, "varchar(63)", mapTypes(1, columns...)[28])
	assert.Equal(t, []string{"longtext", "varchar(64)"}, mapTypes(1, append(columns, newVarchar(64))...)[28:])
}
