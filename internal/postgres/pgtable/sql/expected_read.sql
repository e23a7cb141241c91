{{- /* Returns the expected rows for a staging table. Generated columns are computed from the expected values. */ -}}
SELECT {{range $i, $_ := .Table.Columns}}{{if $i}}, {{end}}
       {{- if and .GenerationExpression $.Values}}({{.GenerationExpression}})::{{.DeclaredType}}
       {{- else}}{{.SQL}}
       {{- end}}
       {{- end}}
FROM (
{{template "expected_rows.sql" .}}) expected
