package document

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"onesource/internal/schema"
	"onesource/internal/search"
)

const (
	arraySuffix = "[]"
	// maxLongDigits is the highest numeric precision whose values all fit in 64 bits.
	maxLongDigits = 18
)

// encoder appends the JSON for a non-NULL value, which is in PostgreSQL's text format.
// It fails on a value that an index would alter or misread.
type encoder func(buffer, value []byte) ([]byte, error)

var (
	errUnsupportedValue = errors.New("a search index cannot represent this value")
	errInvalidUTF8      = errors.New("invalid UTF-8")
)

// textMapping is also what the server's dynamic mapping gives a string.
var textMapping = search.Object{
	"type":   "text",
	"fields": search.Object{"keyword": search.Object{"type": "keyword", "ignore_above": 256}},
}

// chooseEncoding returns a column's encoder and mapping. Text in keyColumns is mapped as keyword.
func chooseEncoding(column schema.Column, keyColumns []schema.Column) (encoder, search.Object) {
	baseType := column.BaseType
	isSmallDecimal := baseType == "numeric" && column.Scale == 0 && column.Length > 0 && column.Length <= maxLongDigits
	isEnum := column.IsEnum || strings.HasPrefix(column.DeclaredType, "enum(")
	switch {
	case strings.HasSuffix(baseType, arraySuffix):
		// The query selects an array through to_json.
		return appendJSON, chooseElementMapping(column)
	case column.IsInteger(), isSmallDecimal:
		return appendNumber, search.Object{"type": "long"}
	case baseType == "numeric" && strings.HasPrefix(column.DeclaredType, "bigint"): // MySQL's bigint unsigned
		return appendNumber, search.Object{"type": "unsigned_long"}
	case baseType == "numeric", baseType == "real", baseType == "double precision":
		return appendNumber, search.Object{"type": "double"}
	case baseType == "boolean":
		return appendBoolean, search.Object{"type": "boolean"}
	case baseType == "date", strings.HasPrefix(baseType, "timestamp "):
		return appendTimestamp, search.Object{"type": "date"}
	case baseType == "json", baseType == "jsonb":
		// If it were indexed, each distinct key would add a field to the mapping.
		return appendJSON, search.Object{"type": "object", "enabled": false}
	case baseType == "bytea":
		return appendBinary, search.Object{"type": "binary"}
	case slices.Contains(keyColumns, column), baseType == "uuid", isEnum:
		return appendText, search.Object{"type": "keyword"}
	}
	return appendText, textMapping
}

func chooseElementMapping(array schema.Column) search.Object {
	element := array
	element.Length = 0
	// to_json prints bytea as hex text, not as the base64 that a binary field needs.
	element.BaseType = strings.Replace(strings.TrimSuffix(array.BaseType, arraySuffix), "bytea", "text", 1)
	_, mapping := chooseEncoding(element, nil)
	return mapping
}

func appendText(buffer, value []byte) ([]byte, error) { return jsontext.AppendQuote(buffer, value) }

// appendNumber keeps every digit. It fails on NaN and Infinity, the only values that do not end in a digit.
func appendNumber(buffer, value []byte) ([]byte, error) {
	lastByte := value[len(value)-1]
	if lastByte < '0' || lastByte > '9' {
		return buffer, errUnsupportedValue
	}
	return append(buffer, value...), nil
}

func appendBoolean(buffer, value []byte) ([]byte, error) {
	if string(value) == "t" {
		return append(buffer, "true"...), nil
	}
	return append(buffer, "false"...), nil
}

// appendTimestamp converts a date or a timestamp to ISO 8601. It fails on infinity, BC and five-digit years.
func appendTimestamp(buffer, value []byte) ([]byte, error) {
	date, timeOfDay, hasTime := bytes.Cut(value, []byte(" "))
	// MySQL stores an unknown date, month or day as zero.
	if bytes.Contains(date, []byte("-00")) {
		return append(buffer, "null"...), nil
	}
	_, err := time.Parse(time.DateOnly, string(date))
	if err != nil || bytes.HasSuffix(timeOfDay, []byte("BC")) {
		return buffer, errUnsupportedValue
	}
	buffer = append(buffer, '"')
	buffer = append(buffer, date...)
	if hasTime {
		timeOfDay, isUTC := bytes.CutSuffix(timeOfDay, []byte("+00"))
		buffer = append(buffer, 'T')
		buffer = append(buffer, timeOfDay...)
		if isUTC {
			buffer = append(buffer, 'Z')
		}
	}
	return append(buffer, '"'), nil
}

// compactOptions keep duplicate names and each escape sequence, even that of an unpaired surrogate.
var compactOptions = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// appendJSON removes whitespace, because a newline would end the line of a bulk or processor request.
func appendJSON(buffer, value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return buffer, errInvalidUTF8
	}
	return jsontext.AppendFormat(buffer, value, compactOptions)
}

// appendBinary converts bytea's hex format to base64.
func appendBinary(buffer, value []byte) ([]byte, error) {
	decoded, err := hex.AppendDecode(nil, value[len(`\x`):])
	if err != nil {
		return buffer, err
	}
	buffer = append(buffer, '"')
	buffer = base64.StdEncoding.AppendEncode(buffer, decoded)
	return append(buffer, '"'), nil
}
