package postgres

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"onesource/internal/schema"
	"onesource/internal/xslices"
)

var literalEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// QuoteIdentifier returns a quoted identifier, which is qualified if there are several parts.
func QuoteIdentifier(parts ...string) string {
	return pgx.Identifier(parts).Sanitize()
}

// QuoteLiteral returns a string constant for statements that take no parameters.
// Its meaning does not depend on standard_conforming_strings.
func QuoteLiteral(text string) string {
	return "E'" + literalEscaper.Replace(text) + "'"
}

// JoinList returns the comma-separated SQL of elements.
func JoinList[Element any](elements []Element, toSQL func(Element) string) string {
	return strings.Join(xslices.Map(elements, toSQL), ", ")
}

// JoinColumns returns a column list in which each column follows prefix, such as "t.".
func JoinColumns(prefix string, columns []schema.Column) string {
	return JoinList(columns, QualifyColumns(prefix))
}

// MakeNumberedNames returns prefix1, prefix2 and so on, up to count.
func MakeNumberedNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i+1)
	}
	return names
}
