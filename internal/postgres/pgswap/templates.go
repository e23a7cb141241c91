package pgswap

import (
	"embed"
	"strconv"
	"strings"
	"text/template"

	"onesource/internal/postgres"
	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, template.FuncMap{
	"canSetRole":  postgres.BuildCanSetRole,
	"quoteDollar": quoteDollar,
	"subscribers": postgres.BuildSubscriberSlotsQuery,
})

// renderStatic renders a template that has no fields.
func renderStatic(name string) string { return templates.Render(name, struct{}{}) }

// renderDoBlock renders a PL/pgSQL block as a DO statement.
func renderDoBlock[Fields any](name string, fields Fields) string {
	return "DO " + quoteDollar(templates.Render(name, fields))
}

// quoteDollar returns text as a dollar-quoted constant, which keeps nested SQL readable.
// The delimiter is chosen so that no part of text, including its last characters, can end the constant.
func quoteDollar(text string) string {
	delimiter := "$$"
	for number := 1; strings.Index(text+delimiter, delimiter) < len(text); number++ {
		delimiter = "$sql" + strconv.Itoa(number) + "$"
	}
	return delimiter + text + delimiter
}

// formatOIDs returns the text of an oid[] value.
func formatOIDs(oids []uint32) string { return "{" + postgres.JoinList(oids, postgres.FormatOID) + "}" }
