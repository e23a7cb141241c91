{{/* OrderBy ends its line, as the user's SQL may end in a comment. */ -}}
SELECT {{.Columns}}
{{- with .ValueJoin}}, onesource_ordinal - 1
FROM {{$.Table}}, ({{.Query}}) match_values ({{.Aliases}}, onesource_ordinal)
WHERE ({{.Operands}}) = ({{.Aliases}})
{{- else}}
FROM {{.Table}}
WHERE {{.Filter}}
{{- end}}
{{- with .Where}}
  AND {{.}}
{{- end}}
{{- with .GroupBy}}
GROUP BY {{.}}
{{- end}}
{{- with .Having}}
HAVING {{.}}
{{- end}}
{{- with .OrderBy}}
ORDER BY {{.}}
       , {{$.QualifiedKey}}
{{- end}}
