package rule

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"onesource/internal/schema"
)

// Normalization is a way to make codes equal that differ only in padding or case.
type Normalization string

// The normalizations, as output names them.
const (
	Trim            Normalization = "trim"
	FoldCase        Normalization = "case"
	TrimAndFoldCase Normalization = "trim and case"
)

// Normalizations has the simplest first.
var Normalizations = []Normalization{Trim, FoldCase, TrimAndFoldCase}

// Describe returns the normalization as a gerund.
func (n Normalization) Describe() string {
	return strings.NewReplacer("trim", "trimming", "case", "folding case").Replace(string(n))
}

// BuildSQL applies the normalization to sql, in the dialect of PostgreSQL and of MySQL.
func (n Normalization) BuildSQL(sql string) string {
	if n == Trim || n == TrimAndFoldCase {
		sql = "trim(" + sql + ")"
	}
	if n == FoldCase || n == TrimAndFoldCase {
		sql = "upper(" + sql + ")"
	}
	return sql
}

// Apply does to value what BuildSQL does on a server.
func (n Normalization) Apply(value []byte) []byte {
	if n == Trim || n == TrimAndFoldCase {
		value = bytes.Trim(value, " ")
	}
	if n == FoldCase || n == TrimAndFoldCase {
		value = bytes.ToUpper(value)
	}
	return value
}

var plainNamePattern = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// reservedWords are the likely column names that PostgreSQL or MySQL requires to be quoted.
var reservedWords = strings.Fields(`
	authorization binary case check collation column condition constraint current_role current_user database default
	desc end foreign group index interval key keys left limit match natural offset option order partition primary range
	rank references right row schema session_user signal system table to from unique usage user values window`)

// FormatOperand returns a described column or expression as one would write it inside other SQL.
func FormatOperand(column schema.Column) string {
	isExpression := strings.HasPrefix(column.SQL, "(")
	isPlainName := plainNamePattern.MatchString(column.Name) && !slices.Contains(reservedWords, column.Name)
	if isExpression || isPlainName {
		return column.Name
	}
	return strings.TrimSuffix(column.SQL, "::text")
}

// ConvertToInteger returns the bigint that equals a decimal number, or nil if none does.
func ConvertToInteger(number []byte) []byte {
	whole, fraction, _ := bytes.Cut(bytes.Trim(number, " "), []byte("."))
	integer, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || len(bytes.Trim(fraction, "0")) > 0 {
		return nil
	}
	return strconv.AppendInt(nil, integer, 10)
}
