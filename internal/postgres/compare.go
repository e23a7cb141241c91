package postgres

import (
	"fmt"
	"strings"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

// ColumnExpr returns the SQL expression of a column on one side of a comparison.
type ColumnExpr func(schema.Column) string

// QualifyColumns returns the ColumnExpr that puts prefix, such as "t.", before each column.
func QualifyColumns(prefix string) ColumnExpr {
	return func(column schema.Column) string { return prefix + column.SQL }
}

// BuildOperand returns column in a form that has comparison operators.
// A domain over an enum has none, so it is cast to the enum.
func BuildOperand(prefix string, column schema.Column) string {
	if column.IsDomain && column.IsEnum {
		return prefix + column.SQL + "::" + column.BaseType
	}
	return prefix + column.SQL
}

// JoinOperands is JoinColumns for one side of a comparison.
func JoinOperands(prefix string, columns []schema.Column) string {
	return JoinList(columns, func(column schema.Column) string { return BuildOperand(prefix, column) })
}

// BuildEquality returns a row comparison of two column lists, by the equality of their types.
func BuildEquality(leftPrefix string, left []schema.Column, rightPrefix string, right []schema.Column) string {
	return "(" + JoinOperands(leftPrefix, left) + ") = (" + JoinOperands(rightPrefix, right) + ")"
}

// BuildRowsDiffer returns a predicate that is true if a column's stored bytes differ between left and right.
// It supports types that have no equality operator, and distinguishes 1.0 from 1.00.
func BuildRowsDiffer(columns []schema.Column, left, right ColumnExpr) string {
	var predicates []string
	var recordColumns []schema.Column
	for _, column := range columns {
		// An equality operator is much faster than a record image comparison.
		switch {
		case isUnpaddedText(column):
			const format = `(%s)::text COLLATE "C" IS DISTINCT FROM (%s)::text`
			predicates = append(predicates, fmt.Sprintf(format, left(column), right(column)))
		case hasBytewiseEquality(column):
			const format = "(%s)::%s IS DISTINCT FROM (%s)::%[2]s"
			predicates = append(predicates, fmt.Sprintf(format, left(column), column.BaseType, right(column)))
		default:
			recordColumns = append(recordColumns, column)
		}
	}
	if recordColumns != nil {
		const format = "ROW(%s)::record *<> ROW(%s)::record"
		predicate := fmt.Sprintf(format, JoinList(recordColumns, left), JoinList(recordColumns, right))
		predicates = append(predicates, predicate)
	}
	if predicates == nil {
		return "(false)"
	}
	return "(" + strings.Join(predicates, " OR ") + ")"
}

// BuildValuesDiffer is BuildRowsDiffer for two expressions of column's type.
func BuildValuesDiffer(column schema.Column, left, right string) string {
	getLeft := func(schema.Column) string { return left }
	getRight := func(schema.Column) string { return right }
	return BuildRowsDiffer([]schema.Column{column}, getLeft, getRight)
}

func isUnpaddedText(column schema.Column) bool {
	return column.BaseType == "text" || column.BaseType == "character varying"
}

// hasBytewiseEquality reports whether equal values of column always have equal stored bytes.
func hasBytewiseEquality(column schema.Column) bool {
	switch column.BaseType {
	case "uuid", "boolean", "date":
		return true
	case "numeric":
		return column.Length > 0
	}
	return column.IsInteger() || strings.HasPrefix(column.BaseType, "timestamp ")
}

// BuildValueText returns an expression for value as column's output function prints it, in the C collation.
func BuildValueText(column schema.Column, value string) string {
	// A cast is faster, but for some types its text differs from the output function's.
	if isUnpaddedText(column) || column.IsInteger() {
		return "(" + value + `)::text COLLATE "C"`
	}
	return "CASE WHEN num_nulls(" + value + ") = 0 THEN concat(" + value + `) END COLLATE "C"`
}

// BuildKeyText returns an expression for a row's schema.Key, with the escapes of schema.EncodeKey.
func BuildKeyText(prefix string, key []schema.Column) string {
	values := xslices.Map(key, func(column schema.Column) string {
		if column.IsInteger() || column.BaseType == "uuid" {
			return prefix + column.SQL + "::text"
		}
		return `replace(replace(concat(` + prefix + column.SQL + `) COLLATE "default", '\', '\\'), ',', '\,')`
	})
	return "(" + strings.Join(values, " || ',' || ") + ")"
}

// BuildKeyBytes returns an expression for the bytes of keyText. SQL_ASCII text need not be valid UTF-8.
func BuildKeyBytes(keyText string) string {
	const encoding = "CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name"
	return "convert_to(" + keyText + ", " + encoding + ")"
}
