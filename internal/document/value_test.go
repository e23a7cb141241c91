package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
	"onesource/internal/search"
)

func TestEncoder_ConvertsValueExactly(t *testing.T) {
	tests := []struct{ baseType, value, expected string }{
		{baseType: "bigint", value: "-9007199254740993", expected: "-9007199254740993"},
		{baseType: "numeric", value: "19.90", expected: "19.90"},
		{baseType: "double precision", value: "1e+100", expected: "1e+100"},
		{baseType: "boolean", value: "t", expected: "true"},
		{baseType: "boolean", value: "f", expected: "false"},
		{baseType: "text", value: "\"é\"\n<\\", expected: `"\"é\"\n<\\"`},
		{baseType: "bytea", value: `\x00ff10`, expected: `"AP8Q"`},
		{baseType: "bytea", value: `\x`, expected: `""`},
		{baseType: "date", value: "2024-02-29", expected: `"2024-02-29"`},
		{baseType: "date", value: "2024-00-00", expected: "null"},
		{baseType: "timestamp without time zone", value: "2024-01-02 03:04:05.6", expected: `"2024-01-02T03:04:05.6"`},
		{baseType: "timestamp with time zone", value: "2024-01-02 03:04:05+00", expected: `"2024-01-02T03:04:05Z"`},
		{baseType: "json", value: "{\"b\": 1.10,\n \"b\": \"\\ud800 <\"}", expected: `{"b":1.10,"b":"\ud800 <"}`},
		{baseType: "integer[]", value: "[1, null]", expected: "[1,null]"},
	}
	for _, test := range tests {
		encode, _ := chooseEncoding(schema.Column{BaseType: test.baseType}, nil)
		actual, err := encode([]byte("prefix:"), []byte(test.value))
		require.NoError(t, err, test.value)
		assert.Equal(t, "prefix:"+test.expected, string(actual))
	}
}

func TestEncoder_RejectsUnsupportedValue(t *testing.T) {
	for baseType, values := range map[string][]string{
		"numeric":                  {"NaN", "Infinity", "-Infinity"},
		"date":                     {"infinity", "0044-03-15 BC", "10000-01-01", "2023-02-30"},
		"timestamp with time zone": {"-infinity", "0044-03-15 12:00:00+00 BC"},
		"text":                     {"\xff"},
		"jsonb":                    {"\"\xff\"", "{"},
	} {
		encode, _ := chooseEncoding(schema.Column{BaseType: baseType}, nil)
		for _, value := range values {
			_, err := encode(nil, []byte(value))
			assert.Error(t, err, "%s %q", baseType, value)
		}
	}
}

func TestChooseEncoding_MapsColumnType(t *testing.T) {
	keyColumn := schema.Column{Name: "id", BaseType: "text"}
	tests := []struct {
		column   schema.Column
		expected string
	}{
		{column: schema.Column{BaseType: "smallint"}, expected: "long"},
		{column: schema.Column{BaseType: "numeric", Length: 18}, expected: "long"},
		{column: schema.Column{BaseType: "numeric", Length: 19}, expected: "double"},
		{column: schema.Column{BaseType: "numeric", Length: 9, Scale: 2}, expected: "double"},
		{column: schema.Column{BaseType: "numeric"}, expected: "double"},
		{column: schema.Column{BaseType: "numeric", DeclaredType: "bigint unsigned"}, expected: "unsigned_long"},
		{column: schema.Column{BaseType: "boolean"}, expected: "boolean"},
		{column: schema.Column{BaseType: "timestamp with time zone"}, expected: "date"},
		{column: schema.Column{BaseType: "jsonb"}, expected: search.DisabledObject},
		{column: schema.Column{BaseType: "bytea"}, expected: "binary"},
		{column: schema.Column{BaseType: "uuid"}, expected: "keyword"},
		{column: schema.Column{BaseType: "mood", IsEnum: true}, expected: "keyword"},
		{column: schema.Column{BaseType: "text", DeclaredType: "enum('a')"}, expected: "keyword"},
		{column: keyColumn, expected: "keyword"},
		{column: schema.Column{BaseType: "text"}, expected: "text"},
		{column: schema.Column{BaseType: "integer[]"}, expected: "long"},
		{column: schema.Column{BaseType: "numeric[]", Length: 9}, expected: "double"},
		{column: schema.Column{BaseType: "bytea[]"}, expected: "text"},
	}
	for _, test := range tests {
		_, mapping := chooseEncoding(test.column, []schema.Column{keyColumn})
		assert.Equal(t, test.expected, search.GetFieldType(mapping), "%+v", test.column)
	}
}
