{{- /* Returns the key, the new values and the old values of some rows that would change. */ -}}
SELECT {{keyText "" .Table.Key}}
       {{- range .Values}}, {{.Column.SQL}}{{end}}
       {{- range .Values}}, onesource_old{{.Ordinal}}{{end}}
FROM (
{{template "preview_rows.sql" .}}) previewed
WHERE onesource_changes AND onesource_problem IS NULL
LIMIT {{.Limit}}
