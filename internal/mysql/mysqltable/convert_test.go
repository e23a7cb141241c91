package mysqltable

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func newTestColumn(declaredType string) schema.Column {
	column := newTypedColumn(declaredType)
	if column.IsText() {
		column.Collation = "utf8mb4_general_ci"
	}
	_, _ = fmt.Sscanf(declaredType, "decimal(%d,%d)", &column.Length, &column.Scale) // other types have neither
	return column
}

func TestNewConverter_ReturnsCanonicalText(t *testing.T) {
	for _, test := range []struct{ declaredType, sourceType, value, expected string }{
		{"tinyint", "integer", "-128", "-128"},
		{"tinyint(1)", "boolean", "t", "1"},
		{"int", "text", " +007 ", "7"},
		{"int", "double precision", "1e+03", "1000"},
		{"bigint unsigned", "numeric", "18446744073709551615.00", "18446744073709551615"},
		{"bit(3)", "integer", "7", "7"},
		{"year", "integer", "0", "0"},
		{"decimal(5,2)", "numeric", "-999.9900", "-999.99"},
		{"decimal(4,4)", "text", ".5", "0.5000"},
		{"float", "numeric", "0.10", "0.1"},
		{"float", "real", "1.2345672e+06", "1234567.25"},
		{"double", "real", "0.1", "0.1"},
		{"double(5,2)", "numeric", "999.99", "999.99"},
		{"date", timestampWithoutZone, "2024-02-29 00:00:00", "2024-02-29"},
		{"date", "date", "0000-00-00", "0000-00-00"},
		{"datetime(2)", "text", "2024-01-01T01:02:03.500", "2024-01-01 01:02:03.5"},
		{"timestamp", "text", "2024-01-01T01:02:03Z", "2024-01-01 01:02:03+00"},
		{"time", "text", "-838:59:59.0", "-838:59:59"},
		{"char(2)", "text", "客户  ", "客户"},
		{"varchar(2)", "bpchar", "ab   ", "ab"},
		{"varchar(5)", "boolean", "f", "false"},
		{"enum('a','it''s')", "text", "it's", "it's"},
		{"set('a','b')", "text", "b,a,b", "a,b"},
		{"set('a','b')", "text", "", ""},
		{"binary(2)", "bytea", `\x00ff`, `\x00ff`},
		{"uuid", "text", "11223344-5566-4788-99AA-BBCCDDEEFF01", "11223344-5566-4788-99aa-bbccddeeff01"},
		{"inet6", "inet", "::192.0.2.1", "::192.0.2.1"},
		{"json", "jsonb", `{"a": 1}`, `{"a": 1}`},
	} {
		convert := newConverter(newTestColumn(test.declaredType), schema.Column{BaseType: test.sourceType})
		converted, err := convert([]byte(test.value))
		assert.NoError(t, err, "%+v", test)
		assert.Equal(t, []byte(test.expected), converted, "%+v", test)
	}
}

func TestNewTypeConverter_RefusesValueThatWouldBeAltered(t *testing.T) {
	for expected, valuesByType := range map[error]map[string][]string{
		errOutOfRange: {
			"tinyint":               {"128", "-129"},
			"mediumint unsigned":    {"-1", "16777216"},
			"bit(3)":                {"8"},
			"year":                  {"69", "1900", "2156"},
			"decimal(5,2)":          {"1000", "-1e3"},
			"decimal(5,2) unsigned": {"-0.01"},
			"float":                 {"1e39"},
			"double(5,2)":           {"1000"},
		},
		errRounded: {
			"int":          {"2.5", "1e-1"},
			"decimal(5,2)": {"1.005"},
			"float":        {"0.123456789", "1e-50"},
			"double":       {"9007199254740993"},
			"double(5,2)":  {"1.005"},
			"date":         {"2024-01-01 00:00:01"},
			"datetime(2)":  {"2024-01-01 00:00:00.001"},
			"time":         {"01:00:00.5"},
		},
		errTooLong: {
			"varchar(2)":   {"abc", "ab "},
			"tinytext":     {strings.Repeat("客", 86)},
			"varbinary(1)": {`\x0000`},
		},
		errInvalid: {
			"int":           {"", "7a", "0x10", "1_000", "1/2", "1e9999"},
			"double":        {"NaN", "Infinity"},
			"date":          {"2023-02-29", "0044-03-15 BC", "24-01-01"},
			"datetime":      {"infinity", "2024-01-01 00:00:00+00"},
			"timestamp":     {"2024-01-01 00:00:00", "2024-01-01 00:00:00+08"},
			"time":          {"839:00:00", "1 day", "01:60:00"},
			"text":          {"\xff"},
			"enum('a','b')": {"A", "2", ""},
			"set('a','b')":  {"a,c"},
			"binary(2)":     {`\x00`, "ab"},
			"uuid":          {"unknown"},
			"inet4":         {"192.0.2.0/24", "::1"},
			"json":          {"{", ""},
		},
	} {
		for declaredType, values := range valuesByType {
			for _, value := range values {
				_, err := newTypeConverter(newTestColumn(declaredType))([]byte(value))
				assert.ErrorIs(t, err, expected, "%q as %s", value, declaredType)
			}
		}
	}
}

func TestEqualValues_ComparesINET6AsAddress(t *testing.T) {
	stored := []byte("2001:db8::1:1:1:1:0")
	assert.True(t, equalValues(newTestColumn("inet6"), stored, []byte("2001:DB8:0:1:1:1:1:0")))
	assert.False(t, equalValues(newTestColumn("inet6"), stored, nil))
	assert.False(t, equalValues(newTestColumn("text"), stored, []byte("2001:db8:0:1:1:1:1:0")))
}

func TestNewOriginalConverter_KeepsValuesOfNonStrictSessions(t *testing.T) {
	for declaredType, value := range map[string]string{"date": "2020-02-31", "enum('a')": "", "double": "-0"} {
		converted, err := newOriginalConverter(newTestColumn(declaredType))([]byte(value))
		assert.NoError(t, err, declaredType)
		assert.Equal(t, value, string(converted))
	}
	_, err := newOriginalConverter(newTestColumn("varchar(2)"))([]byte("abc"))
	assert.ErrorIs(t, err, errTooLong)
}
