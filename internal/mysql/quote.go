package mysql

import (
	"strings"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// QuoteIdentifier quotes each part of a qualified name, and joins the parts with dots.
func QuoteIdentifier(parts ...string) string {
	quoted := xslices.Map(parts, func(part string) string { return "`" + strings.ReplaceAll(part, "`", "``") + "`" })
	return strings.Join(quoted, ".")
}

// JoinSQL formats each element, and joins the results with commas.
func JoinSQL[T any](elements []T, format func(T) string) string {
	return strings.Join(xslices.Map(elements, format), ", ")
}

// JoinColumns returns the comma-separated SQL of the columns.
func JoinColumns(columns []schema.Column) string {
	return JoinSQL(columns, func(column schema.Column) string { return column.SQL })
}
