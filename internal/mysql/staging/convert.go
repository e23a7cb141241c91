package staging

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"onesource/internal/errs"
	"onesource/internal/schema"
)

// maxRowBytes is TiDB's limit, which is applied on every staging server.
const maxRowBytes = 6 << 20

// utcOffset ends each timestamptz, as every PostgreSQL session is in UTC.
const utcOffset = "+00"

// PostgreSQL prints an exponent for a real or a double precision with more integer digits than these.
const (
	realDigits   = 6
	doubleDigits = 15
)

var errUnrepresentable = errors.New("the staging column's type cannot represent this value")

// convertFunc converts a value from PostgreSQL's text to the staging table's.
type convertFunc func([]byte) ([]byte, error)

// restoreFunc converts a value from the staging table's text to PostgreSQL's.
type restoreFunc func(string) string

// ConvertRow rewrites row in place to the text that the staging server reads back. It rejects a row that the server
// would alter, and may leave that row partly converted.
func (t *Table) ConvertRow(row schema.Row) *errs.RowError {
	size := row.Size()
	if size > maxRowBytes {
		return &errs.RowError{Reason: fmt.Sprintf("the row has %d bytes, and a staging table's limit is 6 MiB", size)}
	}
	for i := range t.mappings {
		mapping := &t.mappings[i]
		name := mapping.column.Name
		if mapping.column.BaseType == "text" && !utf8.Valid(row[i]) {
			return &errs.RowError{Reason: fmt.Sprintf("column %s: %.40q is not valid UTF-8", name, row[i])}
		}
		if mapping.convert == nil || row[i] == nil {
			continue
		}
		converted, err := mapping.convert(row[i])
		if err != nil {
			return &errs.RowError{Reason: fmt.Sprintf("column %s: %.40s: %v", name, row[i], err)}
		}
		row[i] = converted
	}
	return nil
}

// ConvertKey returns the staging table's text of a key, or false if no row can have it. It is idempotent, as a queue
// of state format 1 may hold keys that are converted already.
func (t *Table) ConvertKey(key schema.Key) (schema.Key, bool) {
	if !utf8.ValidString(string(key)) {
		return "", false
	}
	if t.hasVerbatimKey {
		return key, true
	}
	values := key.DecodeRow()
	if len(values) != len(t.keyMappings) {
		return "", false
	}
	for i, mapping := range t.keyMappings {
		if mapping.convert != nil {
			converted, err := mapping.convert(values[i])
			if err != nil {
				return "", false
			}
			values[i] = converted
		}
		if mapping.pattern != nil && !mapping.pattern.Match(values[i]) {
			return "", false
		}
	}
	return schema.EncodeKey(values), true
}

// RestoreKey returns PostgreSQL's text of a key of the staging table.
func (t *Table) RestoreKey(key schema.Key) schema.Key {
	if t.hasVerbatimKey {
		return key
	}
	values := key.DecodeRow()
	for i, mapping := range t.keyMappings {
		if mapping.restore != nil {
			values[i] = []byte(mapping.restore(string(values[i])))
		}
	}
	return schema.EncodeKey(values)
}

func newLengthCheck(maxLength int) convertFunc {
	return func(value []byte) ([]byte, error) {
		if utf8.RuneCount(value) > maxLength {
			return nil, fmt.Errorf("the staging table's key column holds at most %d characters", maxLength)
		}
		return value, nil
	}
}

func convertDecimal(value []byte) ([]byte, error) {
	if string(value) == "NaN" {
		return nil, errUnrepresentable
	}
	return value, nil
}

func convertFloat(value []byte) ([]byte, error) {
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, errUnrepresentable
	}
	// Adding zero turns -0 into 0, which is equal and is what the server reads back.
	return strconv.AppendFloat(nil, number+0, 'g', -1, 64), nil
}

// newFloatRestorer prints a number as PostgreSQL does, with an exponent above maxIntegerDigits.
func newFloatRestorer(maxIntegerDigits int) restoreFunc {
	return func(value string) string {
		number, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return value
		}
		magnitude := math.Abs(number)
		if magnitude != 0 && (magnitude < 1e-4 || magnitude >= math.Pow10(maxIntegerDigits)) {
			return strconv.FormatFloat(number, 'e', -1, 64)
		}
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
}

func convertBoolean(value []byte) ([]byte, error) {
	switch string(value) {
	case "t":
		return []byte("1"), nil
	case "f":
		return []byte("0"), nil
	default:
		return value, nil
	}
}

func restoreBoolean(value string) string {
	switch value {
	case "1":
		return "t"
	case "0":
		return "f"
	default:
		return value
	}
}

// convertDate accepts the years 1 to 9999.
func convertDate(value []byte) ([]byte, error) {
	if len(value) < len(time.DateOnly) || value[4] != '-' || bytes.HasSuffix(value, []byte("BC")) {
		return nil, errUnrepresentable
	}
	return value, nil
}

func convertTimestamp(value []byte) ([]byte, error) {
	if _, err := convertDate(value); err != nil {
		return nil, err
	}
	return convertTime(bytes.TrimSuffix(value, []byte(utcOffset)))
}

// convertTime pads the fraction to six digits.
func convertTime(value []byte) ([]byte, error) {
	const zeroFraction = ".000000"
	fractionLength := 0
	pointIndex := bytes.IndexByte(value, '.')
	if pointIndex >= 0 {
		fractionLength = min(len(value)-pointIndex, len(zeroFraction))
	}
	padded := make([]byte, 0, len(value)+len(zeroFraction))
	padded = append(padded, value...)
	return append(padded, zeroFraction[fractionLength:]...), nil
}

// restoreTime trims the trailing zeros of the fraction.
func restoreTime(value string) string {
	if !strings.Contains(value, ".") {
		return value
	}
	return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
}

func restoreUTCTime(value string) string {
	return restoreTime(value) + utcOffset
}

// decodeBytea decodes PostgreSQL's hex format. The result is never nil, which would be NULL.
func decodeBytea(value []byte) []byte {
	decoded, _ := hex.AppendDecode([]byte{}, value[len(`\x`):]) // PostgreSQL printed it
	return decoded
}
