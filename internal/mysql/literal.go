package mysql

import (
	"bytes"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"onesource/internal/schema"
)

// nullLiteral stands for a value that a column cannot hold, as it matches no row.
const nullLiteral = "NULL"

var (
	numberPattern   = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$`)
	datetimePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$`)
	timePattern     = regexp.MustCompile(`^-?\d{1,3}:[0-5]?\d(:[0-5]?\d(\.\d{1,6})?)?$`)
)

// formatKeyLiterals returns one literal for each column. All are NULL if key has another number of values.
func formatKeyLiterals(columns []schema.Column, key schema.Key) []string {
	values := key.DecodeStrings()
	if len(values) != len(columns) {
		return slices.Repeat([]string{nullLiteral}, len(columns))
	}
	for i, column := range columns {
		values[i] = formatLiteral(column, values[i])
	}
	return values
}

// formatLiteral converts canonical text to a constant that compares as the column does, or to nullLiteral. A value is
// either validated by a pattern or hex-encoded, so it can never be parsed as SQL.
func formatLiteral(column schema.Column, value string) string {
	dataType := ParseDataType(column.DeclaredType)
	switch {
	case dataType == "year":
		return formatYearLiteral(value)
	case column.IsExactNumeric():
		return formatExactLiteral(value)
	case column.BaseType == "double precision":
		return formatFloatLiteral(column, value)
	case column.BaseType == "bytea":
		return formatBinaryLiteral(value)
	case dataType == "date", dataType == "datetime", dataType == "timestamp":
		return formatDatetimeLiteral(value)
	case dataType == "time":
		return formatTimeLiteral(value)
	default:
		return formatTextLiteral(column, value)
	}
}

// formatYearLiteral keeps the server from reading 1 to 99 as two-digit years.
func formatYearLiteral(value string) string {
	const (
		minYear = 1901
		maxYear = 2155
	)
	year, err := strconv.ParseFloat(value, 64)
	if err != nil || year != math.Trunc(year) {
		return nullLiteral
	}
	if year != 0 && (year < minYear || year > maxYear) {
		return nullLiteral
	}
	return strconv.Itoa(int(year))
}

func formatExactLiteral(value string) string {
	if !numberPattern.MatchString(value) {
		return nullLiteral
	}
	return value
}

// formatFloatLiteral returns the exact number that the column stores for value.
func formatFloatLiteral(column schema.Column, value string) string {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || !numberPattern.MatchString(value) {
		return nullLiteral
	}
	stored := number
	if scale, ok := ParseFloatScale(column); ok {
		// The server rounds the fraction alone, so it stores 1.14 as 1.1400000000000001.
		integerPart := math.Floor(number)
		factor := math.Pow10(scale)
		stored = integerPart + math.RoundToEven((number-integerPart)*factor)/factor
	}
	if ParseDataType(column.DeclaredType) == "float" {
		stored = float64(float32(stored))
	}
	storedText := NewFloatFormatter(column, ValueColumn)(stored)
	if !bytes.Equal(storedText, formatDouble(number)) {
		return nullLiteral
	}
	// Without an exponent, the constant would be a DECIMAL.
	return strconv.FormatFloat(stored, 'e', -1, 64)
}

func formatBinaryLiteral(value string) string {
	raw, err := hex.DecodeString(strings.TrimPrefix(value, `\x`))
	if err != nil {
		return nullLiteral
	}
	return formatHexLiteral(raw)
}

func formatHexLiteral(raw []byte) string {
	return "X'" + hex.EncodeToString(raw) + "'"
}

func formatDatetimeLiteral(value string) string {
	value = strings.TrimSuffix(value, utcOffset)
	if !datetimePattern.MatchString(value) {
		return nullLiteral
	}
	// In a row constructor, a string would be compared as text.
	return "CAST('" + value + "' AS DATETIME(6))"
}

func formatTimeLiteral(value string) string {
	if !timePattern.MatchString(value) {
		return nullLiteral
	}
	return "CAST('" + value + "' AS TIME(6))"
}

func formatTextLiteral(column schema.Column, value string) string {
	hexLiteral := formatHexLiteral([]byte(value))
	text := "_utf8mb4 " + hexLiteral
	if isNativeJSON(column) {
		return "CAST(" + text + " AS JSON)"
	}
	charset := GetCharset(column)
	if charset == "" {
		return text
	}
	converted := "CONVERT(" + text + " USING " + charset + ")"
	// swe7 is the one character set that lacks some ASCII characters.
	if charset != "utf8mb4" && (!IsASCII(value) || charset == "swe7") {
		// A character that the character set lacks is converted to a question mark, which could match a row.
		isLossless := "CAST(CONVERT(" + converted + " USING utf8mb4) AS BINARY) = " + hexLiteral
		converted = "CONVERT(IF(" + isLossless + ", " + converted + ", NULL) USING " + charset + ")"
	}
	return converted + " COLLATE " + QuoteIdentifier(column.Collation)
}

// IsASCII reports whether text has no byte above 127.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
