{{- /* Lists the reason and the key of each row that keeps its values because of a problem. */ -}}
SELECT onesource_problem, {{columns "" .Table.Key}}
FROM (
{{template "expected_rows.sql" .}}) expected
WHERE onesource_problem IS NOT NULL
