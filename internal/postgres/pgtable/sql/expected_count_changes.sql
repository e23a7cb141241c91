{{- /*
Counts the rows that a correction would write, those that it would reject for a problem, and the values that it would
replace in each column.
*/ -}}
SELECT count(*) FILTER (WHERE {{.Problem}} IS NULL AND {{.IsChanged}}),
       count({{.Problem}})
{{- range .Values}},
       count(*) FILTER (WHERE {{$.Problem}} IS NULL AND {{valuesDiffer .Column .SQL (print "b." .Column.SQL)}})
{{- end}}
{{template "expected_from.sql" .From}}
