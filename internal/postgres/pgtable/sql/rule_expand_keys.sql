{{- /*
Returns the keys of the rows that depend on the changed match values of one master.
For a nested master it goes through the mirror of each parent.
*/ -}}
SELECT {{columns "" .Table.Key}}
FROM {{.Table.SQL}}
{{- range .Ancestors}}
WHERE ({{.Parent}}) IN (SELECT {{.Match}} FROM {{.Mirror}}
{{- end}}
WHERE {{.Condition}}{{range .Ancestors}}){{end}}
