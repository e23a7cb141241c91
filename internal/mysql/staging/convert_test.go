package staging

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/schema"
)

func TestConvertKey_RoundTrips(t *testing.T) {
	for _, test := range []struct {
		baseType   string
		sourceKey  schema.Key
		stagingKey schema.Key
	}{
		{baseType: "text", sourceKey: `a\,b`, stagingKey: `a\,b`},
		{baseType: "boolean", sourceKey: "t", stagingKey: "1"},
		{baseType: "real", sourceKey: "1e+06", stagingKey: "1e+06"},
		{baseType: "double precision", sourceKey: "123456789", stagingKey: "1.23456789e+08"},
		{baseType: "bytea", sourceKey: `\\x00ff`, stagingKey: `\\x00ff`},
		{baseType: "time without time zone", sourceKey: "10:00:00", stagingKey: "10:00:00.000000"},
		{
			baseType: "timestamp with time zone", sourceKey: "2024-01-02 03:04:05.12+00",
			stagingKey: "2024-01-02 03:04:05.120000",
		},
	} {
		table := newTestTable(t, newSourceTable(1, schema.Column{BaseType: test.baseType}))
		for _, key := range []schema.Key{test.sourceKey, test.stagingKey} {
			converted, ok := table.ConvertKey(key)
			assert.True(t, ok, key)
			assert.Equal(t, test.stagingKey, converted)
		}
		assert.Equal(t, test.sourceKey, table.RestoreKey(test.stagingKey))

		row := test.sourceKey.DecodeRow()
		require.Nil(t, table.ConvertRow(row))
		assert.Equal(t, test.stagingKey, schema.EncodeKey(row))
	}
}

func TestConvertKey_RejectsKeyThatNoRowCanHave(t *testing.T) {
	for baseType, key := range map[string]schema.Key{
		"text":                        "\xff",
		"boolean":                     "yes",
		"date":                        "infinity",
		"real":                        "1,2",
		"bytea":                       "00",
		"timestamp without time zone": "2024-01-02",
	} {
		table := newTestTable(t, newSourceTable(1, schema.Column{BaseType: baseType}))
		_, ok := table.ConvertKey(key)
		assert.False(t, ok, baseType)
	}
}

func TestConvertRow_RejectsValueThatServerWouldAlter(t *testing.T) {
	const unrepresentable = "cannot represent this value"
	for _, test := range []struct {
		column   schema.Column
		value    string
		expected string
	}{
		{column: schema.Column{BaseType: "numeric", Length: 5}, value: "NaN", expected: unrepresentable},
		{column: schema.Column{BaseType: "real"}, value: "-Infinity", expected: unrepresentable},
		{column: schema.Column{BaseType: "date"}, value: "0044-03-15 BC", expected: unrepresentable},
		{column: schema.Column{BaseType: "date"}, value: "10000-01-01", expected: unrepresentable},
		{column: newVarchar(2), value: "客客客", expected: "at most 2 characters"},
		{column: newVarchar(2), value: "\xff", expected: `column c0: "\xff" is not valid UTF-8`},
		{column: newVarchar(2), value: strings.Repeat("a", maxRowBytes+1), expected: "6291457 bytes"},
	} {
		rowErr := newTestTable(t, newSourceTable(1, test.column)).ConvertRow(schema.Row{[]byte(test.value)})
		require.NotNil(t, rowErr, test.expected)
		assert.Contains(t, rowErr.Reason, test.expected)
	}
}

func TestConvertRow_KeepsNullAndNormalizesNegativeZero(t *testing.T) {
	table := newTestTable(t, newSourceTable(1, schema.Column{BaseType: "real"}, schema.Column{BaseType: "date"}))
	row := schema.Row{[]byte("-0"), nil}
	require.Nil(t, table.ConvertRow(row))
	assert.Equal(t, schema.Row{[]byte("0"), nil}, row)
}
