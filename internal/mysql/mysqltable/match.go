package mysqltable

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/mysql"
	"onesource/internal/rule"
	"onesource/internal/schema"
	"onesource/internal/source"
	"onesource/internal/xslices"
)

// matchSide is the parent's side of one pair of a match.
type matchSide struct {
	// text is the side as the job file has it.
	text string
	// column has the side's SQL, and the type in which a mirror stores the values that it is compared with.
	// That type is coarse, so that widening a business column needs no new mirror.
	column schema.Column
	// inputs holds the columns that the side reads: of the business table, or of the parent's mirror.
	inputs []schema.Column
	// operand is the side as one would write it inside other SQL of the job file.
	operand      string
	isExpression bool
	// isLink is set for a side on a parent's mirror, where text is compared as bytes.
	isLink      bool
	ignoresCase bool
}

// maxVarcharLength is the greatest length of a text column that a mirror indexes whole.
const maxVarcharLength = 255

// decimalPattern and integerPattern match the texts that convert to a number exactly.
const (
	integerPattern = `^ *[-+]?0*[0-9]{1,19} *$`
	decimalPattern = `^ *[-+]?0*[0-9]{1,35}([.][0-9]{0,30})? *$`
)

func newTypedColumn(declaredType string) schema.Column {
	return schema.Column{DeclaredType: declaredType, BaseType: mysql.MapBaseType(declaredType)}
}

func newDecimalColumn() schema.Column {
	return schema.Column{DeclaredType: "decimal(65,30)", BaseType: "numeric", Length: 65, Scale: 30}
}

// chooseMatchType returns a type that holds every value of a business column and compares as that does.
func chooseMatchType(column schema.Column) (matchType schema.Column, isComparable bool) {
	dataType := mysql.ParseDataType(column.DeclaredType)
	length := parseDeclaredLength(column)
	isShort := dataType == "enum" || (length > 0 && length <= maxVarcharLength)
	switch {
	case column.IsInteger():
		return newTypedColumn("bigint"), true
	case dataType == "bigint", dataType == "bit":
		return newTypedColumn("bigint unsigned"), true
	case dataType == "decimal":
		return newDecimalColumn(), true
	case column.BaseType == "double precision" && length > 0:
		// The server rounds to the scale in binary, so a DOUBLE(12,2) of 1.14 differs from a DOUBLE of 1.14.
		scale, _ := mysql.ParseFloatScale(column)
		return newTypedColumn(fmt.Sprintf("%s(255,%d)", dataType, scale)), true
	case dataType == "timestamp":
		// A TIMESTAMP would refuse a master's row for a time outside its range. Every session's zone is UTC.
		return schema.Column{DeclaredType: "datetime(6)", BaseType: timestampWithZone}, true
	case dataType == "datetime", dataType == "time":
		return newTypedColumn(dataType + "(6)"), true
	case strings.HasSuffix(dataType, "binary") && isShort:
		return newTypedColumn(fmt.Sprintf("varbinary(%d)", maxVarcharLength)), true
	case strings.HasSuffix(dataType, "binary"), strings.HasSuffix(dataType, "blob"):
		return newTypedColumn("longblob"), true
	case column.BaseType == "json", column.BaseType == "bytea":
		return schema.Column{}, false
	case column.Collation == "":
		return newTypedColumn(dataType), true
	case isShort:
		matchType = newTypedColumn(fmt.Sprintf("varchar(%d)", maxVarcharLength))
	default:
		matchType = newTypedColumn("longtext")
	}
	matchType.Collation = column.Collation
	return matchType, true
}

// resolveBusinessSide describes a column or an expression of the business table.
func (r *Rule) resolveBusinessSide(ctx context.Context, text string) (matchSide, error) {
	column, err := source.ResolveColumn(ctx, r.backend.DB, r.table, text)
	if err != nil {
		return matchSide{}, err
	}
	side := matchSide{text: text, inputs: []schema.Column{column}, operand: rule.FormatOperand(column)}
	if schema.FindColumnIndexes(side.inputs, r.table.Columns)[0] < 0 {
		side.isExpression = true
		side.inputs = findReferencedColumns(r.table, text)
		column.Collation, err = r.readCollation(ctx, column)
		if err != nil {
			return matchSide{}, err
		}
	}
	matchType, isComparable := chooseMatchType(column)
	if !isComparable {
		return matchSide{}, errs.NewProblem(r.table.DB, "Match on a column or an expression of another type.",
			"table %s: %s is %s, which cannot be matched", r.table.Name, text, column.DeclaredType)
	}
	side.column = matchType
	side.column.Name = text
	side.column.SQL = column.SQL
	return side, nil
}

// findReferencedColumns returns the columns of table that SQL names.
func findReferencedColumns(table *schema.Table, sql string) []schema.Column {
	identifiers := config.ExtractIdentifiers(sql)
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column schema.Column) bool {
		return !slices.Contains(identifiers, strings.ToLower(column.Name))
	})
}

type expressionFields struct{ Expression, Table string }

// readCollation returns the collation of an expression, or "" if it is no character string.
func (r *Rule) readCollation(ctx context.Context, expression schema.Column) (string, error) {
	dataType := mysql.ParseDataType(expression.DeclaredType)
	if !expression.IsText() || dataType == "time" {
		return "", nil
	}
	query := templates.Render("select_collation", expressionFields{Expression: expression.SQL, Table: r.table.SQL})
	return r.backend.DB.Session().QueryString(ctx, query)
}

// convertToNumber makes a text side compare with the numbers of master. Other text is NULL, and so unmatched.
// The server's own conversion would match 7a with 7, and compare long codes as doubles.
func (s matchSide) convertToNumber(master schema.Column) matchSide {
	pattern, declaredType := decimalPattern, newDecimalColumn().DeclaredType
	number := newDecimalColumn()
	if master.IsInteger() {
		pattern, declaredType = integerPattern, "decimal(20,0)"
		number = newTypedColumn("bigint")
	}
	number.Name = s.text
	number.SQL = fmt.Sprintf("(CASE WHEN convert(%[1]s USING utf8mb4) REGEXP '%s' THEN cast(trim(%[1]s) AS %[3]s) END)",
		s.column.SQL, pattern, declaredType)
	s.column = number
	s.isExpression = true
	return s
}

// newLinkSide describes a column of a master on which a nested master is matched. Its SQL is set with its mirror's.
func newLinkSide(text string, link schema.Column) matchSide {
	side := matchSide{text: text, isLink: true, ignoresCase: rule.IsCaseInsensitive(link)}
	switch {
	case link.IsInteger():
		side.column = newTypedColumn("bigint")
	case link.IsExactNumeric():
		side.column = newDecimalColumn()
	default:
		side.column = newTypedColumn("longblob")
	}
	side.column.Name = text
	return side
}

// isMatchable reports whether the values of a master's column can equal those of the side.
func (s matchSide) isMatchable(master schema.Column) bool {
	if s.isLink && s.column.BaseType == "bytea" {
		return !master.IsExactNumeric()
	}
	return isAssignable(s.column, master)
}

// newConverter converts a master's values to the side's type.
func (s matchSide) newConverter(master schema.Column) convertFunc {
	if !s.isLink || s.column.BaseType != "bytea" {
		return newConverter(s.column, master)
	}
	return func(value []byte) ([]byte, error) {
		if master.BaseType == "bpchar" {
			value = bytes.TrimRight(value, " ")
		}
		if s.ignoresCase {
			value = bytes.ToLower(value)
		}
		return hex.AppendEncode([]byte(`\x`), value), nil
	}
}

func listSideColumns(sides []matchSide) []schema.Column {
	return xslices.Map(sides, func(side matchSide) schema.Column { return side.column })
}

func listSideInputs(sides []matchSide) []schema.Column {
	var inputs []schema.Column
	for _, side := range sides {
		inputs = append(inputs, side.inputs...)
	}
	return inputs
}
