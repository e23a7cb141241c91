{{- /* Returns the key and the reason of some rows that would be rejected. */ -}}
SELECT {{keyText "" .Table.Key}}, onesource_problem
FROM (
{{template "preview_rows.sql" .}}) previewed
WHERE onesource_problem IS NOT NULL
LIMIT {{.Limit}}
