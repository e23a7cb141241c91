{{- /* Lists the reason and the key of each row that would be rejected, in key order. */ -}}
SELECT onesource_problem, {{columns "" .Table.Key}}
FROM (
{{template "preview_rows.sql" .}}) previewed
WHERE onesource_problem IS NOT NULL
ORDER BY {{columns "" .Table.Key}}
