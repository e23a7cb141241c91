package schema

import (
	"slices"
	"strings"

	"onesource/internal/xslices"
)

// Column describes a table column, or the result of an expression.
type Column struct {
	Name string
	// SQL is the quoted name or the expression, in the dialect of the column's database.
	SQL string
	// DeclaredType is the type as the column's database prints it, with length and precision.
	DeclaredType string
	// BaseType is the PostgreSQL type that parses the value's text, without length, precision or domain.
	BaseType string
	// IsCustomType marks a BaseType that another database may lack: an enum, or a type of an extension.
	IsCustomType bool
	IsEnum       bool
	IsDomain     bool
	// BuiltInType is a built-in type with the same equality as BaseType.
	// It is set if BaseType is or contains an enum or a domain, and such a type exists.
	BuiltInType string
	// IsSentAsText marks an expression that its server returns as a string, although BaseType is narrower.
	IsSentAsText bool
	// Length is the maximum number of characters or digits, or zero if there is no limit.
	Length    int
	Scale     int
	NotNull   bool
	Collation string
	// GenerationExpression is empty unless the column is generated.
	GenerationExpression string
	// IsVirtual marks a generated column that is computed on read.
	IsVirtual bool
}

// IsText reports whether the column holds character strings.
func (c Column) IsText() bool {
	return c.BaseType == "text" || c.BaseType == "character varying" || c.BaseType == "bpchar"
}

// IsInteger reports whether the column holds integers of at most 64 bits.
func (c Column) IsInteger() bool {
	return c.BaseType == "smallint" || c.BaseType == "integer" || c.BaseType == "bigint"
}

// IsExactNumeric reports whether the column holds integers or decimals.
func (c Column) IsExactNumeric() bool { return c.IsInteger() || c.BaseType == "numeric" }

// HasCanonicalText reports whether equal values of the column always have the same text, unlike 1.0 and 1.00.
func (c Column) HasCanonicalText() bool {
	switch c.BaseType {
	case "text", "character varying":
		return c.Collation == ""
	case "uuid", "boolean", "bytea", "date", "timestamp without time zone", "timestamp with time zone":
		return true
	}
	return c.IsInteger() || c.IsEnum
}

// ListColumnNames returns the unquoted names of columns.
func ListColumnNames(columns []Column) []string {
	return xslices.Map(columns, func(column Column) string { return column.Name })
}

func joinColumnNames(columns []Column) string { return strings.Join(ListColumnNames(columns), ", ") }

// FindColumnIndexes returns the index in selectList of each of columns, or -1. Columns are compared by their SQL.
func FindColumnIndexes(columns, selectList []Column) []int {
	return xslices.Map(columns, func(column Column) int {
		return slices.IndexFunc(selectList, func(selected Column) bool { return selected.SQL == column.SQL })
	})
}
