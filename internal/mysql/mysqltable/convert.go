package mysqltable

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"onesource/internal/mysql"
	"onesource/internal/schema"
	"onesource/internal/target"
)

// convertFunc returns the canonical text that a column would hold for a value that is not NULL.
// It fails if the column would cut, round or otherwise alter the value. The error completes "the value ...".
type convertFunc func(value []byte) ([]byte, error)

var (
	errTooLong    = errors.New("is too long for")
	errOutOfRange = errors.New("is out of range for")
	errRounded    = errors.New("would be rounded by")
	errInvalid    = errors.New("is not a valid")
)

// newConverter converts the values of source, which may be a column of any engine, to column.
func newConverter(column, source schema.Column) convertFunc {
	convert := newTypeConverter(column)
	switch source.BaseType {
	case "bpchar":
		return func(value []byte) ([]byte, error) { return convert(bytes.TrimRight(value, " ")) }
	case "real":
		if mysql.ParseDataType(column.DeclaredType) != "float" {
			return convert
		}
		return func(value []byte) ([]byte, error) { return convert(reformatReal(value)) }
	case "boolean":
		texts := map[string]string{"t": "1", "f": "0"}
		if column.IsText() || column.BaseType == "json" {
			texts = map[string]string{"t": "true", "f": "false"}
		}
		return func(value []byte) ([]byte, error) { return convert([]byte(texts[string(value)])) }
	default:
		return convert
	}
}

// newOriginalConverter converts values of the history. It also takes those that only a session without strict mode
// stores, such as an invalid date or the empty value of an ENUM. Reading the write back shows whether they were kept.
func newOriginalConverter(column schema.Column) convertFunc {
	convert := newTypeConverter(column)
	isString := column.IsText() || isLocalTime(column)
	return func(value []byte) ([]byte, error) {
		converted, err := convert(value)
		isNegativeZero := column.BaseType == "double precision" && string(value) == "-0"
		if isNegativeZero || (isString && errors.Is(err, errInvalid)) {
			return value, nil
		}
		return converted, err
	}
}

func newTypeConverter(column schema.Column) convertFunc {
	dataType := mysql.ParseDataType(column.DeclaredType)
	switch {
	case column.BaseType == "json":
		return convertJSON
	case dataType == "decimal":
		return newDecimalConverter(column)
	case column.IsExactNumeric():
		return newIntegerConverter(column)
	case column.BaseType == "double precision":
		return newFloatConverter(column)
	case column.BaseType == "bytea":
		return newBinaryConverter(column)
	case dataType == "date", dataType == "datetime", dataType == "timestamp":
		return newDatetimeConverter(column)
	case dataType == "time":
		return newTimeConverter(column)
	case dataType == "enum", dataType == "set":
		return newLabelConverter(column)
	case dataType == "uuid":
		return convertUUID
	case dataType == "inet4", dataType == "inet6":
		return newAddressConverter(dataType)
	default:
		return newTextConverter(column)
	}
}

var declaredLengthPattern = regexp.MustCompile(`^\w+\((\d+)`)

// parseDeclaredLength returns the first number of a type such as varchar(20) or datetime(3), or zero.
func parseDeclaredLength(column schema.Column) int {
	match := declaredLengthPattern.FindStringSubmatch(column.DeclaredType)
	if match == nil {
		return 0
	}
	length, _ := strconv.Atoi(match[1]) // the pattern matched digits
	return length
}

// maxBytesByType has the types whose length is not declared.
var maxBytesByType = map[string]int{
	"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1,
	"tinyblob": 1<<8 - 1, "blob": 1<<16 - 1, "mediumblob": 1<<24 - 1,
}

func convertUTF8(value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return nil, errInvalid
	}
	return value, nil
}

// newTextConverter leaves the repertoire of the column's character set to the query, which asks the server.
func newTextConverter(column schema.Column) convertFunc {
	dataType := mysql.ParseDataType(column.DeclaredType)
	maxLength := cmp.Or(maxBytesByType[dataType], math.MaxInt)
	measure := utf8.RuneCount
	if dataType == "char" || dataType == "varchar" {
		maxLength = parseDeclaredLength(column)
	} else if isUTF8(column) {
		measure = func(value []byte) int { return len(value) }
	}
	return func(value []byte) ([]byte, error) {
		if dataType == "char" {
			// Trailing spaces are a CHAR's padding.
			value = bytes.TrimRight(value, " ")
		}
		if len(value) > maxLength && measure(value) > maxLength {
			return nil, errTooLong
		}
		return convertUTF8(value)
	}
}

func isUTF8(column schema.Column) bool { return strings.HasPrefix(mysql.GetCharset(column), "utf8") }

func newBinaryConverter(column schema.Column) convertFunc {
	dataType := mysql.ParseDataType(column.DeclaredType)
	maxBytes := cmp.Or(maxBytesByType[dataType], math.MaxInt)
	if strings.HasSuffix(dataType, "binary") {
		maxBytes = parseDeclaredLength(column)
	}
	return func(value []byte) ([]byte, error) {
		digits, isHex := bytes.CutPrefix(value, []byte(`\x`))
		byteCount := hex.DecodedLen(len(digits))
		switch {
		case isHex && byteCount > maxBytes:
			return nil, errTooLong
		case !isHex, dataType == "binary" && byteCount < maxBytes:
			return nil, errInvalid
		}
		return value, nil
	}
}

// newLabelConverter takes only exact labels. The server would also take another case, or a number as an index.
func newLabelConverter(column schema.Column) convertFunc {
	labels := mysql.ParseLabels(column)
	if strings.Contains(column.DeclaredType, "?") {
		// The catalog shows a question mark for an emoji, so only reading a write back can tell.
		return convertUTF8
	}
	isSet := mysql.ParseDataType(column.DeclaredType) == "set"
	return func(value []byte) ([]byte, error) {
		members := []string{string(value)}
		if isSet {
			members = strings.FieldsFunc(string(value), func(r rune) bool { return r == ',' })
		}
		if slices.ContainsFunc(members, func(member string) bool { return !slices.Contains(labels, member) }) {
			return nil, errInvalid
		}
		slices.SortFunc(members, func(a, b string) int { return slices.Index(labels, a) - slices.Index(labels, b) })
		return append([]byte{}, strings.Join(slices.Compact(members), ",")...), nil
	}
}

var uuidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func convertUUID(value []byte) ([]byte, error) {
	value = bytes.ToLower(value)
	if !uuidPattern.Match(value) {
		return nil, errInvalid
	}
	return value, nil
}

// newAddressConverter takes a host address of the type's family, with no netmask or zone.
func newAddressConverter(dataType string) convertFunc {
	return func(value []byte) ([]byte, error) {
		address, err := netip.ParseAddr(string(value))
		if err != nil || address.Zone() != "" || address.Is4() != (dataType == "inet4") {
			return nil, errInvalid
		}
		return value, nil
	}
}

func equalAddresses(a, b []byte) bool {
	addressA, errA := netip.ParseAddr(string(a))
	addressB, errB := netip.ParseAddr(string(b))
	return errA == nil && errB == nil && addressA == addressB
}

func convertJSON(value []byte) ([]byte, error) {
	if !jsontext.Value(value).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errInvalid
	}
	return value, nil
}

// equalValues compares two canonical texts of column. A native JSON column keeps a document, but not its text, and the
// server abbreviates an INET6 by rules of its own.
func equalValues(column schema.Column, a, b []byte) bool {
	if target.EqualValues(a, b) {
		return true
	}
	switch mysql.ParseDataType(column.DeclaredType) {
	case "json":
		return equalJSON(a, b)
	case "inet6":
		return equalAddresses(a, b)
	default:
		return false
	}
}

// formatStoredLiteral returns the constant that an UPDATE assigns for a value that a convertFunc returned.
func formatStoredLiteral(column schema.Column, value []byte) string {
	switch {
	case value == nil, column.IsExactNumeric(), column.BaseType == "double precision", column.BaseType == "bytea":
		return mysql.FormatLiteral(column, value)
	case column.BaseType == timestampWithZone:
		return mysql.QuoteText(bytes.TrimSuffix(value, []byte(utcOffset)))
	default:
		return mysql.QuoteText(value)
	}
}

// buildOwnText returns SQL for the column's value as bytes. They equal a value of source only if that needs no write.
func buildOwnText(column, source schema.Column) string {
	value := mysql.BuildSelectList([]schema.Column{column})
	switch {
	case column.BaseType == "bytea":
		value = "concat(" + mysql.QuoteText(`\x`) + ", lower(hex(" + value + ")))"
	case column.BaseType == timestampWithZone:
		value = "concat(" + value + ", '" + utcOffset + "')"
	case column.IsExactNumeric() && source.BaseType == "boolean":
		value = "CASE " + value + " WHEN 1 THEN 't' WHEN 0 THEN 'f' ELSE " + value + " END"
	case !isUTF8(column):
		value = "convert(" + value + " USING utf8mb4)"
	}
	return "cast(" + value + " AS binary)"
}

// isAssignable reports whether values of source can mean the same in column.
func isAssignable(column, source schema.Column) bool {
	isNumber := func(c schema.Column) bool {
		return c.IsExactNumeric() || slices.Contains([]string{"real", "double precision", "boolean"}, c.BaseType)
	}
	switch {
	case column.IsText(), column.BaseType == source.BaseType:
		return true
	case column.BaseType == "bytea":
		return false
	case column.BaseType == "json":
		return source.BaseType == "jsonb" || source.IsText()
	default:
		return source.IsText() || source.IsEnum || (isNumber(column) && isNumber(source)) ||
			(isLocalTime(column) && isLocalTime(source))
	}
}
