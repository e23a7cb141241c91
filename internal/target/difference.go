package target

import (
	"bytes"
	"fmt"

	"github.com/zeebo/xxh3"

	"onesource/internal/schema"
)

// DifferenceKind is the way in which a target's row differs from the expected row.
type DifferenceKind string

// The kinds of difference, as verify prints them.
const (
	Missing   DifferenceKind = "missing"
	Extra     DifferenceKind = "extra"
	Different DifferenceKind = "different"
)

// Difference is a row of a target that does not equal the expected row.
type Difference struct {
	Key schema.Key `json:"key"`
	// Document is the document id, if the target is an index.
	Document string             `json:"document,omitempty"`
	Kind     DifferenceKind     `json:"kind"`
	Columns  []ColumnDifference `json:"columns,omitempty"`
}

// ColumnDifference holds both values of a column that differs. A nil value is NULL.
type ColumnDifference struct {
	Column   string  `json:"column"`
	Expected *string `json:"expected"`
	Actual   *string `json:"actual"`
}

// NewColumnDifference copies both values, after AbbreviateValue.
func NewColumnDifference(column string, expected, actual []byte) ColumnDifference {
	return ColumnDifference{
		Column:   column,
		Expected: ToNullableString(AbbreviateValue(expected)),
		Actual:   ToNullableString(AbbreviateValue(actual)),
	}
}

// AbbreviateValue replaces a value of more than 8 KiB by its prefix, length and hash, so that comparing large values
// takes little memory. It returns any other value itself, so it is idempotent.
func AbbreviateValue(value []byte) []byte {
	const maxValueBytes, prefixBytes = 8 << 10, 200
	if len(value) <= maxValueBytes {
		return value
	}
	prefix := bytes.ToValidUTF8(value[:prefixBytes], nil)
	return fmt.Appendf(nil, "%s... (%d bytes, hash %x)", prefix, len(value), xxh3.Hash128(value).Bytes())
}

// ToNullableString copies value, and returns nil for NULL.
func ToNullableString(value []byte) *string {
	if value == nil {
		return nil
	}
	return new(string(value))
}

// EqualValues compares two values bytewise. NULL equals NULL, but not the empty value.
func EqualValues(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// DiffRows reports whether and how two rows differ. A nil row is absent.
func DiffRows(key schema.Key, columns []string, expected, actual schema.Row) (Difference, bool) {
	if actual == nil {
		return Difference{Key: key, Kind: Missing}, expected != nil
	}
	if expected == nil {
		return Difference{Key: key, Kind: Extra}, true
	}
	difference := Difference{Key: key, Kind: Different}
	for i, column := range columns {
		if EqualValues(expected[i], actual[i]) {
			continue
		}
		difference.Columns = append(difference.Columns, NewColumnDifference(column, expected[i], actual[i]))
	}
	return difference, difference.Columns != nil
}
