SELECT {{.SelectList}}, onesource_tag
FROM {{.Table}}, (
    {{.ValueRows}}
) sought
WHERE {{.Condition}}
{{- if .Where}}
  AND {{.Where}}
{{- end}}
{{- if .OrderBy}}
{{- /* The newline after OrderBy ends a trailing comment. */}}
ORDER BY {{.OrderBy}}
       , {{.KeyColumns}}
{{- end}}
