package mysql

import (
	"bytes"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/schema"
)

// This file defines the canonical text of each type. binlog/key.go derives the same text from row events, and
// literal.go converts it back to SQL.

// utcOffset ends the canonical text of a TIMESTAMP, as every session's time_zone is UTC.
const utcOffset = "+00"

// ColumnRole says whether a column is part of its table's key. A DOUBLE has another canonical text in a key.
type ColumnRole int

// The roles of a column.
const (
	ValueColumn ColumnRole = iota
	KeyColumn
)

// Encoder converts a value that is not NULL from the driver's text to the canonical text.
type Encoder func([]byte) []byte

// buildSelectExpression returns SQL whose result holds all of the column's value.
func buildSelectExpression(column schema.Column) string {
	switch ParseDataType(column.DeclaredType) {
	case "float":
		// The server prints only 6 digits of a FLOAT, but every digit of a DOUBLE.
		return column.SQL + " + 0e0"
	case "bit":
		// A BIT column arrives as bytes, but some expressions of that type arrive as digits.
		return "CAST(" + column.SQL + " AS UNSIGNED)"
	}
	return column.SQL
}

// NewEncoder returns nil if the driver's text is canonical already.
func NewEncoder(column schema.Column, role ColumnRole) Encoder {
	dataType := ParseDataType(column.DeclaredType)
	switch {
	case column.BaseType == "bytea":
		return encodeBytes
	case dataType == "datetime", dataType == "time":
		return trimFraction
	case dataType == "timestamp":
		return func(value []byte) []byte { return append(slices.Clip(trimFraction(value)), utcOffset...) }
	case dataType == "decimal", dataType == "bigint" && column.BaseType == "numeric":
		// The driver drops the padding of ZEROFILL only from numbers that fit in an int64.
		return trimZerofill
	case dataType == "float", dataType == "double":
		format := NewFloatFormatter(column, role)
		return func(value []byte) []byte {
			number, _ := strconv.ParseFloat(string(value), 64) // the driver formatted it
			return format(number)
		}
	}
	return nil
}

// encodeRows wraps a visitor so that it gets the canonical text of columns, which belong to table.
func encodeRows(table *schema.Table, columns []schema.Column, visit func(schema.Row) error) func(schema.Row) error {
	encoders := make([]Encoder, len(columns))
	for i, keyIndex := range schema.FindColumnIndexes(columns, table.Key) {
		role := ValueColumn
		if keyIndex >= 0 {
			role = KeyColumn
		}
		encoders[i] = NewEncoder(columns[i], role)
	}
	return func(row schema.Row) error {
		for i, encode := range encoders {
			if encode != nil && row[i] != nil {
				row[i] = encode(row[i])
			}
		}
		return visit(row)
	}
}

func encodeBytes(value []byte) []byte {
	return hex.AppendEncode([]byte(`\x`), value)
}

func trimFraction(value []byte) []byte {
	if bytes.IndexByte(value, '.') < 0 {
		return value
	}
	return bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
}

func trimZerofill(value []byte) []byte {
	for len(value) > 1 && value[0] == '0' && value[1] != '.' {
		value = value[1:]
	}
	return value
}

var floatScalePattern = regexp.MustCompile(`^\w+\(\d+,(\d+)\)`)

// ParseFloatScale returns the D of FLOAT(M,D) or DOUBLE(M,D).
func ParseFloatScale(column schema.Column) (scale int, ok bool) {
	match := floatScalePattern.FindStringSubmatch(column.DeclaredType)
	if match == nil {
		return 0, false
	}
	scale, _ = strconv.Atoi(match[1]) // the pattern matched digits
	return scale, true
}

// NewFloatFormatter returns the function that gives a stored FLOAT or DOUBLE its canonical text.
func NewFloatFormatter(column schema.Column, role ColumnRole) func(float64) []byte {
	scale, hasScale := ParseFloatScale(column)
	isSinglePrecision := ParseDataType(column.DeclaredType) == "float"
	return func(number float64) []byte {
		if isSinglePrecision {
			number = widenFloat(number)
		}
		if hasScale {
			number = roundToScale(number, scale)
		}
		if role == KeyColumn && !isSinglePrecision {
			// Document ids contain this format, so it must not change.
			return strconv.AppendFloat(nil, number, 'g', -1, 64)
		}
		return formatDouble(number)
	}
}

func roundToScale(number float64, scale int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'f', scale, 64), 64)
	return rounded
}

// widenFloat returns the decimal number that a FLOAT stands for: the shortest one that identifies it, so 0.1 and not
// 0.10000000149. Where that needs over 7 digits and 9 hold the stored value exactly, as for 1234567.25,
// it is that value.
func widenFloat(stored float64) float64 {
	const (
		commonDigits = 7
		maxDigits    = 9
	)
	if countDigits(stored, 32) > commonDigits && countDigits(stored, 64) <= maxDigits {
		return stored
	}
	shortest, _ := strconv.ParseFloat(strconv.FormatFloat(stored, 'e', -1, 32), 64)
	return shortest
}

// countDigits returns how many significant digits identify a number among the floats of bitSize.
func countDigits(number float64, bitSize int) int {
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(number), 'e', -1, bitSize), "e")
	return len(strings.Replace(mantissa, ".", "", 1))
}

// formatDouble formats a number as PostgreSQL prints a double precision.
func formatDouble(number float64) []byte {
	magnitude := math.Abs(number)
	if magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e15) {
		return strconv.AppendFloat(nil, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(nil, number, 'f', -1, 64)
}
