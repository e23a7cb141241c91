{{- /*
The business table with one join for each master, parents first. The table has no alias, so the job file's SQL reads as
it was written. Of several rows that match, only the first is kept, so no join drops or repeats a row of the table.
*/ -}}
FROM {{.Table}}
{{- range .Joins}}
LEFT JOIN {{.Mirror}} {{.Alias}} FORCE INDEX ({{.Index}}) ON {{.Condition}}
{{- end}}
{{- with .ValueRows}}
CROSS JOIN (
    {{.}}
) onesource_values
{{- end}}
WHERE {{.Condition}}
{{- range .Joins}}{{with .EarlierMatch}}
  AND NOT EXISTS ({{.}})
{{- end}}{{end -}}
