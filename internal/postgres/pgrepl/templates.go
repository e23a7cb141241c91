package pgrepl

import (
	"embed"
	"text/template"

	"onesource/internal/postgres"
	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, template.FuncMap{
	"keyColumns": func() string { return postgres.KeyColumnsSQL },
	"userTypes":  postgres.BuildUserTypesQuery,
})

// renderFixed returns the statement of a template that has no fields.
func renderFixed(name string) string {
	return templates.Render(name, struct{}{})
}
