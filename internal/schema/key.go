// Package schema defines the engine-neutral data model: tables, columns, rows, keys and rejected rows.
package schema

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"onesource/internal/errs"
	"onesource/internal/xslices"
)

// Key is one or more values joined by commas, with commas and backslashes escaped by a backslash.
// A row has the same Key whether it was read from the change stream or by a query.
type Key string

// EncodeKey encodes values, none of which may be NULL.
func EncodeKey(values Row) Key {
	var stackBuffer [64]byte
	key := stackBuffer[:0]
	for i, value := range values {
		if i > 0 {
			key = append(key, ',')
		}
		for _, b := range value {
			if b == ',' || b == '\\' {
				key = append(key, '\\')
			}
			key = append(key, b)
		}
	}
	return Key(key)
}

// ParseKey parses a key from the command line. A single-column key needs no escapes.
// If table is nil, the number of values is not checked.
func ParseKey(text string, table *Table) (Key, error) {
	key := Key(text)
	valueCount := len(key.DecodeStrings())
	if table == nil || valueCount == len(table.Key) {
		return key, nil
	}
	if len(table.Key) == 1 {
		return EncodeKey(Row{[]byte(text)}), nil
	}
	return "", errs.NewProblem(table.DB, "Give one value for each key column, separated by commas.",
		"the key of %s is %s, which %q does not match", table.Name, joinColumnNames(table.Key), text)
}

// DecodeStrings reverses EncodeKey. A trailing backslash is taken literally.
func (k Key) DecodeStrings() []string {
	if !strings.Contains(string(k), `\`) {
		return strings.Split(string(k), ",")
	}
	var values []string
	var value []byte
	for i := 0; i < len(k); i++ {
		switch {
		case k[i] == ',':
			values = append(values, string(value))
			value = value[:0]
		case k[i] == '\\' && i+1 < len(k):
			i++
			value = append(value, k[i])
		default:
			value = append(value, k[i])
		}
	}
	return append(values, string(value))
}

// DecodeRow is DecodeStrings with the values as a Row.
func (k Key) DecodeRow() Row {
	return xslices.Map(k.DecodeStrings(), func(value string) []byte { return []byte(value) })
}

// Compare orders keys by length and then bytewise, which sorts non-negative integers numerically.
func (k Key) Compare(other Key) int {
	return cmp.Or(len(k)-len(other), strings.Compare(string(k), string(other)))
}

// PackKeys serializes keys, each after its length as a uvarint. This is a storage format.
// The result is never nil, which would be stored as NULL.
func PackKeys(keys []Key) []byte {
	packed := []byte{}
	for _, key := range keys {
		packed = binary.AppendUvarint(packed, uint64(len(key)))
		packed = append(packed, key...)
	}
	return packed
}

// UnpackKeys reverses PackKeys. The keys share one copy of packed.
func UnpackKeys(packed []byte) ([]Key, error) {
	var keys []Key
	text := Key(packed)
	for offset := 0; offset < len(packed); {
		length, prefixSize := binary.Uvarint(packed[offset:])
		start := offset + prefixSize
		if prefixSize <= 0 || length > uint64(len(packed)-start) {
			return nil, fmt.Errorf("corrupt key list: invalid length at offset %d of %d bytes", offset, len(packed))
		}
		offset = start + int(length)
		keys = append(keys, text[start:offset])
	}
	return keys, nil
}

// DeduplicateKeys returns the first occurrence of each key, in order.
func DeduplicateKeys(keys []Key) []Key { return SubtractKeys(keys, nil) }

// SubtractKeys returns the first occurrence of each key that is not in excluded, in order.
func SubtractKeys(keys, excluded []Key) []Key {
	seen := make(map[Key]struct{}, len(keys))
	for _, key := range excluded {
		seen[key] = struct{}{}
	}
	var remaining []Key
	for _, key := range keys {
		if _, ok := seen[key]; !ok {
			seen[key] = struct{}{}
			remaining = append(remaining, key)
		}
	}
	return remaining
}

// KeyRange is the half-open interval (After, Until]. A nil end is unbounded.
type KeyRange struct{ After, Until *Key }

// MakeKeyRanges turns ascending bounds into len(bounds)+1 ranges that cover every possible key.
func MakeKeyRanges(bounds []Key) []KeyRange {
	ranges := make([]KeyRange, len(bounds)+1)
	for i := range bounds {
		ranges[i].Until = &bounds[i]
		ranges[i+1].After = &bounds[i]
	}
	return ranges
}
