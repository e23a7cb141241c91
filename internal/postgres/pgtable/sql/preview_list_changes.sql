{{- /* Lists the key, the problem, and each old and new value of every row that would change or be rejected. */ -}}
SELECT {{keyText "" .Table.Key}}, onesource_problem
       {{- range .Values}}, onesource_old{{.Ordinal}}, {{.Column.SQL}}{{end}}
FROM (
{{template "preview_rows.sql" .}}) previewed
WHERE onesource_changes OR onesource_problem IS NOT NULL
ORDER BY {{columns "previewed." .Table.Key}}
