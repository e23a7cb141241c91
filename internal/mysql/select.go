package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/source"
)

// BuildSelectList returns the select list of a query for Session.VisitColumns.
func BuildSelectList(columns []schema.Column) string { return JoinSQL(columns, buildSelectExpression) }

// VisitColumns runs a query that selects BuildSelectList(columns), and visits its rows in their canonical text.
// A row is valid only until visit returns.
func (s Session) VisitColumns(
	ctx context.Context, query string, table *schema.Table, columns []schema.Column, visit func(schema.Row) error,
) error {
	return s.visitRows(ctx, query, nil, encodeRows(table, columns, visit))
}

// VisitRows visits the rows of a query as the server sends them. A row is valid only until visit returns.
func (s Session) VisitRows(ctx context.Context, query string, visit func(schema.Row) error) error {
	return s.visitRows(ctx, query, nil, visit)
}

// BuildKeyConditions returns the conditions that together select the rows of filter, each for one statement.
func BuildKeyConditions(keyColumns []schema.Column, filter source.Filter) []string {
	if filter.Values == nil {
		return []string{buildRangeCondition(keyColumns, filter.KeyRange)}
	}
	var conditions []string
	for keys := range slices.Chunk(filter.Values, MaxStatementKeys) {
		conditions = append(conditions, BuildInCondition(keyColumns, keys))
	}
	return conditions
}

// BuildValueRows returns a query with one row for each of values. Its columns are the ValueAlias of each of columns,
// and ValueIndexAlias, which counts from firstIndex.
func BuildValueRows(columns []schema.Column, values []schema.Key, firstIndex int) string {
	rows := make([]string, len(values))
	for i, value := range values {
		literals := formatKeyLiterals(columns, value)
		for columnIndex := range literals {
			literals[columnIndex] += " AS " + formatValueAlias(columnIndex)
		}
		rows[i] = fmt.Sprintf("SELECT %s, %d AS %s", strings.Join(literals, ", "), firstIndex+i, ValueIndexAlias)
	}
	return strings.Join(rows, "\n    UNION ALL ")
}

// ValueIndexAlias names the last column of BuildValueRows.
const ValueIndexAlias = "onesource_tag"

// BuildValueCondition returns the condition that columns equal a row of BuildValueRows.
func BuildValueCondition(columns []schema.Column) string {
	equalities := make([]string, len(columns))
	for i, column := range columns {
		equalities[i] = getComparand(column) + " = " + formatValueAlias(i)
	}
	return strings.Join(equalities, " AND ")
}

// FormatLiteral converts canonical text to a constant that compares as the column does. It is NULL for nil, and for a
// value that the column cannot hold.
func FormatLiteral(column schema.Column, value []byte) string {
	if value == nil {
		return nullLiteral
	}
	return formatLiteral(column, string(value))
}

// QuoteBytes returns a binary string constant, or NULL for nil.
func QuoteBytes(value []byte) string {
	if value == nil {
		return nullLiteral
	}
	return formatHexLiteral(value)
}

// QuoteText returns a string constant for UTF-8 text, whatever the session's character set.
func QuoteText[Text ~string | ~[]byte](text Text) string {
	return "_utf8mb4 " + formatHexLiteral([]byte(text))
}

// QuoteNullableText is QuoteText, or NULL for nil.
func QuoteNullableText(text []byte) string {
	if text == nil {
		return nullLiteral
	}
	return QuoteText(text)
}
