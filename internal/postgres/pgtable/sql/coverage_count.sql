{{- /* Counts the rows by their coverage code. */ -}}
SELECT count(*), {{.Coverage}}
{{template "expected_from.sql" .From}}
GROUP BY 2
