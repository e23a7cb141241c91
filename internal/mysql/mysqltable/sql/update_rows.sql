{{- /*
A column that is assigned its own value is not set by its ON UPDATE CURRENT_TIMESTAMP.
An original value may be one that strict mode refuses. MariaDB reads the first comment, and MySQL the second.
*/ -}}
{{if .RestoresOriginals}}/*M! SET STATEMENT sql_mode = 'ALLOW_INVALID_DATES' FOR */
{{end -}}
UPDATE {{if .RestoresOriginals}}/*+ SET_VAR(sql_mode = 'ALLOW_INVALID_DATES') */ {{end -}}
{{.Table}} FORCE INDEX ({{.Index}})
SET {{join .Assignments ",\n    "}}
{{- range .AutoUpdated}},
    {{.SQL}} = {{.SQL}}
{{- end}}
WHERE {{.Condition}}
