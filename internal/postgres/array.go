package postgres

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// typeMaps holds *pgtype.Map values, which cache encode plans and are not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// encodeArray returns the array literal of elements, and "{}" for a nil slice.
func encodeArray[Element string | []byte](elements []Element) string {
	if len(elements) == 0 {
		return "{}"
	}
	typeMap := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(typeMap)
	literal, err := typeMap.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, pgtype.FlatArray[Element](elements), nil)
	if err != nil {
		// The text codec accepts every value of both element types.
		panic(fmt.Errorf("encoding %T as text[]: %w", elements, err))
	}
	return string(literal)
}

// FormatTextArray returns the array literal of values. No element is NULL.
func FormatTextArray[Text ~string](values []Text) string {
	return encodeArray(xslices.Map(values, func(value Text) string { return string(value) }))
}

// FormatNullableArray returns the array literal of values, with NULL for each nil element.
func FormatNullableArray(values [][]byte) string {
	return encodeArray(values)
}

// FormatOIDArray returns the array literal of the tables' OIDs.
func FormatOIDArray(tables ...*schema.Table) string {
	return encodeArray(xslices.Map(tables, func(table *schema.Table) string { return FormatOID(table.ID) }))
}

// FormatOID returns oid as a parameter value.
func FormatOID(oid uint32) string {
	return strconv.FormatUint(uint64(oid), 10)
}

// FormatNameArray returns the array literal of the columns' names.
func FormatNameArray(columns []schema.Column) string {
	return encodeArray(schema.ListColumnNames(columns))
}

// FormatKeyColumnArrays transposes keys into one array literal for each key column.
// It skips a key with another number of values: that was queued before the key was redefined, and identifies no row.
func FormatKeyColumnArrays(columnCount int, keys []schema.Key) []string {
	columns := make([][]string, columnCount)
	for i := range columns {
		columns[i] = make([]string, 0, len(keys))
	}
	for _, key := range keys {
		values := key.DecodeStrings()
		if len(values) != columnCount {
			continue
		}
		for i, value := range values {
			columns[i] = append(columns[i], value)
		}
	}
	return xslices.Map(columns, encodeArray[string])
}
