{{- /*
Returns the rows in a range that differ from the expected ones, are missing, are extra, have a problem, or lack a master
row. See scanKeys for its columns.
Both sides are on one server, where comparing stored bytes is exact, and cheaper than hashing them.
*/ -}}
{{- $differs := print (rowsDiffer "expected." "shadow." .StoredColumns) " OR onesource_problem IS NOT NULL" -}}
SELECT {{$differs}},
       onesource_coverage
       {{- range .Table.Key}}, coalesce(expected.{{.SQL}}, shadow.{{.SQL}}){{end}}
FROM (
{{template "expected_rows.sql" .}}) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM {{.Shadow}} WHERE {{call .Filter ""}}) shadow
       ON {{equal "expected." "shadow." .Table.Key}}
WHERE {{$differs}}
   OR onesource_coverage IS NOT NULL
