package binlog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/mysql"
	"onesource/internal/schema"
)

func newColumn(declaredType string) schema.Column {
	column := schema.Column{DeclaredType: declaredType, BaseType: mysql.MapBaseType(declaredType)}
	if mysql.ParseDataType(declaredType) == "varchar" {
		column.Collation = "utf8mb4_bin"
	}
	return column
}

func decodeValue(t *testing.T, declaredType string, value eventValue) []byte {
	t.Helper()
	text, err := newKeyDecoder(nil, newColumn(declaredType))(t.Context(), value)
	require.NoError(t, err)
	return text
}

func TestKeyDecoder_GivesCanonicalText(t *testing.T) {
	for _, test := range []struct {
		declaredType string
		value        eventValue
		expected     string
	}{
		{declaredType: "tinyint", value: int8(-1), expected: "-1"},
		{declaredType: "tinyint unsigned", value: int8(-1), expected: "255"},
		{declaredType: "mediumint unsigned", value: int32(-1), expected: "16777215"},
		{declaredType: "bigint unsigned", value: int64(-1), expected: "18446744073709551615"},
		{declaredType: "int unsigned", value: uint32(7), expected: "7"},
		{declaredType: "bit(64)", value: int64(-2), expected: "18446744073709551614"},
		{declaredType: "float", value: float32(0.1), expected: "0.1"},
		{declaredType: "double", value: 123456789.0, expected: "1.23456789e+08"},
		{declaredType: "decimal(5,2)", value: "1.50", expected: "1.50"},
		{declaredType: "timestamp(3)", value: "2024-01-02 03:04:05.100", expected: "2024-01-02 03:04:05.1+00"},
		{declaredType: "binary(3)", value: "\x01", expected: `\x010000`},
		{declaredType: "varbinary(3)", value: []byte{1}, expected: `\x01`},
		{declaredType: "varchar(3)", value: "", expected: ""},
		{declaredType: `enum('a','it''s \\')`, value: int64(2), expected: `it's \`},
		{declaredType: "enum('a')", value: int64(0), expected: ""},
		{declaredType: "set('a','b','c')", value: int64(0b101), expected: "a,c"},
		{declaredType: "set('a')", value: int64(0), expected: ""},
		{declaredType: "uuid", value: "\x12\x34\x56\x78\x9a", expected: "12345678-9a00-0000-0000-000000000000"},
		{declaredType: "inet4", value: "\x0a\x01", expected: "10.1.0.0"},
	} {
		assert.Equal(t, []byte(test.expected), decodeValue(t, test.declaredType, test.value), test.declaredType)
	}
}

func TestKeyDecoder_GivesNilForValueOfAnotherType(t *testing.T) {
	for declaredType, value := range map[string]eventValue{
		"int":        "1",
		"double":     int32(1),
		"varchar(3)": "\xff",
		"enum('a')":  int64(2),
		"enum('?')":  int64(1),
		"set('a')":   "a",
	} {
		assert.Nil(t, decodeValue(t, declaredType, value), declaredType)
	}
}

func TestNewKeyDecoder_GivesNilForUnknownType(t *testing.T) {
	assert.Nil(t, newKeyDecoder(nil, newColumn("xmltype")))
}

func TestTranscoder_SplitsMultibyteCharacters(t *testing.T) {
	transcoder := newTranscoder(nil, "gbk")
	transcoder.characters = map[string]string{"a": "a", "\xbf\xcd": "客"}
	text, err := transcoder.decodeText(t.Context(), []byte("a\xbf\xcda"))
	require.NoError(t, err)
	assert.Equal(t, "a客a", string(text))
}
