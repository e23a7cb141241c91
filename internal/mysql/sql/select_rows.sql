SELECT {{.SelectList}}
FROM {{.Table}}
WHERE {{.Condition}}
{{- if .Where}}
  AND {{.Where}}
{{- end}}
{{- with .GroupBy}}
GROUP BY {{.}}
{{- end}}
{{- with .Having}}
HAVING {{.}}
{{- end}}
{{- if .OrderBy}}
{{- /* The newline after OrderBy ends a trailing comment. */}}
ORDER BY {{.OrderBy}}
       , {{.KeyColumns}}
{{- end}}
