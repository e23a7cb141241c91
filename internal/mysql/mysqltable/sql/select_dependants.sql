{{- /* Selects, for each row that depends on one of the values, the index of that value. It evaluates no where. */ -}}
SELECT onesource_tag
FROM {{.Table}}
{{- range .Ancestors}}
JOIN {{.Mirror}} {{.Alias}} ON {{.Condition}}
{{- end}}
CROSS JOIN (
    {{.ValueRows}}
) onesource_values
WHERE {{.Condition}}
