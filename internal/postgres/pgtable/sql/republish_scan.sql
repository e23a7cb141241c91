{{- /*
Returns the keys in a range whose owned columns differ between the live table and the retired one.
With no retired table to compare with, it returns them all. See scanKeys for its columns.
*/ -}}
SELECT true, NULL, {{columns "b." .Table.Key}}
FROM {{.Table.SQL}} b
{{- if .RetiredTable}}
JOIN {{.RetiredTable}} retired ON {{equal "b." "retired." .Table.Key}}
WHERE {{call .Filter "b."}} AND {{call .Filter "retired."}}
  AND {{rowsDiffer "b." "retired." .Columns}}
{{- else}}
WHERE {{call .Filter "b."}}
{{- end}}
