package mysql

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/schema"
)

// MaxStatementKeys is the maximum number of keys in one statement.
const MaxStatementKeys = 900

// getComparand returns the SQL that a column's literal is compared with.
func getComparand(column schema.Column) string {
	if slices.Contains(opaqueTypes, ParseDataType(column.DeclaredType)) {
		// Servers refuse to compare these types with a string.
		return "CAST(" + column.SQL + " AS BINARY)"
	}
	return column.SQL
}

// BuildInCondition returns the condition that columns equal one of keys. It omits keys that the columns cannot hold.
func BuildInCondition(columns []schema.Column, keys []schema.Key) string {
	if len(keys) > 0 && len(columns) == 1 && isPlainInteger(columns[0]) && !slices.ContainsFunc(keys, isNoInteger) {
		return columns[0].SQL + " IN (" + JoinSQL(keys, func(key schema.Key) string { return string(key) }) + ")"
	}
	var tuples []string
	for _, key := range keys {
		literals := formatKeyLiterals(columns, key)
		if !slices.Contains(literals, nullLiteral) {
			tuples = append(tuples, "("+strings.Join(literals, ", ")+")")
		}
	}
	if len(tuples) == 0 {
		return "false"
	}
	comparands := "(" + JoinSQL(columns, getComparand) + ")"
	if slices.ContainsFunc(columns, isNativeJSON) {
		// IN compares JSON values as text.
		return "(" + comparands + " = " + strings.Join(tuples, " OR "+comparands+" = ") + ")"
	}
	return comparands + " IN (" + strings.Join(tuples, ", ") + ")"
}

// isPlainInteger is false for YEAR, which reads a small number as a year of two digits.
func isPlainInteger(column schema.Column) bool {
	return column.IsInteger() && ParseDataType(column.DeclaredType) != "year"
}

func isNoInteger(key schema.Key) bool {
	_, err := strconv.ParseInt(string(key), 10, 64)
	return err != nil
}

func isNativeJSON(column schema.Column) bool {
	return ParseDataType(column.DeclaredType) == "json"
}

// buildDenseInCondition is BuildInCondition for integer keys that fill at least 80% of their range. One range scan then
// costs less than an index lookup for each key, which "+ 0" rules out.
func buildDenseInCondition(columns []schema.Column, keys []schema.Key) (condition string, isDense bool) {
	if len(columns) != 1 || !columns[0].IsInteger() {
		return "", false
	}
	minKey := int64(math.MaxInt64)
	maxKey := int64(math.MinInt64)
	for _, key := range keys {
		number, err := strconv.ParseInt(string(key), 10, 64)
		if err != nil {
			return "", false
		}
		minKey = min(minKey, number)
		maxKey = max(maxKey, number)
	}
	if uint64(maxKey-minKey) >= uint64(len(keys))*5/4 {
		return "", false
	}
	inRange := fmt.Sprintf("%s BETWEEN %d AND %d", columns[0].SQL, minKey, maxKey)
	keyList := JoinSQL(keys, func(key schema.Key) string { return string(key) })
	return inRange + " AND " + columns[0].SQL + " + 0 IN (" + keyList + ")", true
}

// buildRangeCondition returns the condition that keyColumns are in keyRange.
func buildRangeCondition(keyColumns []schema.Column, keyRange schema.KeyRange) string {
	condition := "true"
	if keyRange.After != nil {
		condition += " AND (" + buildBoundCondition(keyColumns, *keyRange.After, ">", ">") + ")"
	}
	if keyRange.Until != nil {
		condition += " AND (" + buildBoundCondition(keyColumns, *keyRange.Until, "<", "<=") + ")"
	}
	return condition
}

// buildBoundCondition expands a row comparison column by column, as some servers use no index for (a, b) > (1, 2).
// The last column is compared by lastOperator, and the others by prefixOperator.
func buildBoundCondition(keyColumns []schema.Column, bound schema.Key, prefixOperator, lastOperator string) string {
	literals := formatKeyLiterals(keyColumns, bound)
	compareColumn := func(index int, operator string) string {
		return getComparand(keyColumns[index]) + " " + operator + " " + literals[index]
	}
	last := len(keyColumns) - 1
	condition := compareColumn(last, lastOperator)
	for i := last - 1; i >= 0; i-- {
		isEqual := compareColumn(i, "=")
		condition = fmt.Sprintf("%s OR (%s AND (%s))", compareColumn(i, prefixOperator), isEqual, condition)
	}
	return condition
}
