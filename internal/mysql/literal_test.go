package mysql

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"onesource/internal/schema"
)

func TestFormatLiteral(t *testing.T) {
	for _, test := range []struct{ declaredType, value, expected string }{
		{declaredType: "int", value: "-12", expected: "-12"},
		{declaredType: "decimal(5,2)", value: "1.50", expected: "1.50"},
		{declaredType: "year", value: "2024.0", expected: "2024"},
		{declaredType: "year", value: "0", expected: "0"},
		{declaredType: "double", value: "0.1", expected: "1e-01"},
		{declaredType: "float", value: "0.1", expected: "1.0000000149011612e-01"},
		{declaredType: "double(5,2)", value: "1.14", expected: "1.1400000000000001e+00"},
		{declaredType: "varbinary(4)", value: `\x00ff`, expected: "X'00ff'"},
		{declaredType: "date", value: "0000-00-00", expected: "CAST('0000-00-00' AS DATETIME(6))"},
		{
			declaredType: "timestamp", value: "2024-01-02 03:04:05+00",
			expected: "CAST('2024-01-02 03:04:05' AS DATETIME(6))",
		},
		{declaredType: "time", value: "-838:59:59", expected: "CAST('-838:59:59' AS TIME(6))"},
		{declaredType: "json", value: "{}", expected: "CAST(_utf8mb4 X'7b7d' AS JSON)"},
		{declaredType: "uuid", value: `'\`, expected: "_utf8mb4 X'275c'"},
	} {
		assert.Equal(t, test.expected, formatLiteral(newColumn("c", test.declaredType), test.value))
	}
}

func TestFormatLiteral_GivesNullForUnrepresentableValue(t *testing.T) {
	for declaredType, values := range map[string][]string{
		"int":         {"", "1 OR 1", "1\n", "0x10"},
		"year":        {"24", "2156", "2024.5", "x"},
		"double":      {"NaN", "Infinity", "0x1p2"},
		"float":       {"0.123456789012"},
		"double(5,2)": {"1.145"},
		"blob":        {`\xf`, "zz"},
		"datetime":    {"2024-01-02'", "infinity", "2024-01-02 03:04:05.1234567"},
		"time":        {"12:60", "12:00'"},
	} {
		for _, value := range values {
			literal := formatLiteral(newColumn("c", declaredType), value)
			assert.Equal(t, "NULL", literal, "%s %q", declaredType, value)
		}
	}
}

func TestFormatLiteral_UsesColumnCollation(t *testing.T) {
	column := newColumn("c", "varchar(5)")
	column.Collation = "utf8mb4_general_ci"
	assert.Equal(t, "CONVERT(_utf8mb4 X'c3a9' USING utf8mb4) COLLATE `utf8mb4_general_ci`", formatLiteral(column, "é"))

	column.Collation = "latin1_bin"
	assert.Equal(t, "CONVERT(_utf8mb4 X'61' USING latin1) COLLATE `latin1_bin`", formatLiteral(column, "a"))
	const converted = "CONVERT(_utf8mb4 X'c3a9' USING latin1)"
	const expected = "CONVERT(IF(CAST(CONVERT(" + converted + " USING utf8mb4) AS BINARY) = X'c3a9', " +
		converted + ", NULL) USING latin1) COLLATE `latin1_bin`"
	assert.Equal(t, expected, formatLiteral(column, "é"))
}

func TestEncodeRows_GivesCanonicalText(t *testing.T) {
	for _, test := range []struct{ declaredType, driverText, expected string }{
		{declaredType: "varbinary(2)", driverText: "\x00\xff", expected: `\x00ff`},
		{declaredType: "datetime", driverText: "2024-01-02 03:04:00", expected: "2024-01-02 03:04:00"},
		{declaredType: "time(3)", driverText: "03:04:00.000", expected: "03:04:00"},
		{declaredType: "timestamp(3)", driverText: "2024-01-02 03:04:05.120", expected: "2024-01-02 03:04:05.12+00"},
		{declaredType: "decimal(5,2) unsigned zerofill", driverText: "000.50", expected: "0.50"},
		{declaredType: "float", driverText: "0.10000000149011612", expected: "0.1"},
		{declaredType: "float", driverText: "1234567.25", expected: "1234567.25"},
		{declaredType: "double", driverText: "1e15", expected: "1e+15"},
		{declaredType: "double(5,2)", driverText: "1.1400000000000001", expected: "1.14"},
		{declaredType: "varchar(5)", driverText: "007", expected: "007"},
	} {
		column := newColumn("c", test.declaredType)
		row := schema.Row{[]byte(test.driverText), nil}
		encode := encodeRows(&schema.Table{}, []schema.Column{column, column}, func(schema.Row) error { return nil })
		assert.NoError(t, encode(row))
		assert.Equal(t, schema.Row{[]byte(test.expected), nil}, row, test.declaredType)
	}
}

func TestNewEncoder_KeepsDoubleKeyFormat(t *testing.T) {
	column := newColumn("c", "double")
	assert.Equal(t, "123456789", string(NewEncoder(column, ValueColumn)([]byte("123456789"))))
	assert.Equal(t, "1.23456789e+08", string(NewEncoder(column, KeyColumn)([]byte("123456789"))))
}
