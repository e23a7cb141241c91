{{- /*
Returns the expected row and then the shadow table's, for each of the given keys where they differ. Besides the key,
it returns only stored values that differ in a row that both have. The others may be large, or not valid UTF-8.
*/ -}}
SELECT
{{- range $i, $_ := .Outputs}}{{if $i}},{{end}}
    {{- if .IsKey}}
    {{.Alias}}.{{.Column.SQL}}
    {{- else if .Column.GenerationExpression}}
    NULL
    {{- else}}
    CASE WHEN num_nulls(expected.{{$.KeyColumn}}, onesource_ctid) = 0
          AND {{valuesDiffer .Column (print "expected." .Column.SQL) (print "shadow." .Column.SQL)}}
         THEN {{.Alias}}.{{.Column.SQL}} END
    {{- end}}
{{- end}}
FROM (
{{template "expected_rows.sql" .}}) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM {{.Shadow}} WHERE {{call .Filter ""}}) shadow
       ON {{equal "expected." "shadow." .Table.Key}}
WHERE {{rowsDiffer "expected." "shadow." .StoredColumns}}
