{{- /*
For each coverage code, counts all rows, the rejected rows, the changed rows, and the changed values of each owned
column.
*/ -}}
SELECT onesource_coverage,
       count(*),
       count(onesource_problem),
       count(*) FILTER (WHERE onesource_changes AND onesource_problem IS NULL)
{{- range .Values}},
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND {{valuesDiffer .Column .Column.SQL (print "onesource_old" .Ordinal)}})
{{- end}}
FROM (
{{template "preview_rows.sql" .}}) previewed
GROUP BY onesource_coverage
