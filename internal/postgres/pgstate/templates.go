package pgstate

import (
	"embed"

	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

// renderFixed returns the statement of a template that has no fields.
func renderFixed(name string) string {
	return templates.Render(name, struct{}{})
}
