package binlog

import (
	"embed"

	"onesource/internal/sqltemplate"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var templates = sqltemplate.MustParse(sqlFiles, nil)

var (
	listForeignKeysSQL = templates.Render("list_foreign_keys", struct{}{})
	showVariablesSQL   = templates.Render("show_variables", struct{}{})
)

type committingSessionsFields struct {
	// SessionIDs restricts the result, unless it is empty.
	SessionIDs []string
}
