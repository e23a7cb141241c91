{{- /* Expression: NULL if every master matches a row, and otherwise one character for each. See coverage.go. */ -}}
CASE WHEN {{range $i, $_ := .}}{{if $i}} AND {{end}}{{.IsMatched}}{{end}} THEN NULL ELSE
{{- range $i, $_ := .}}{{if $i}} ||{{end}}
    CASE WHEN {{.IsMatched}} THEN 'm' WHEN {{.IsSkipped}} THEN '-' WHEN {{.HasNullCode}} THEN 'n' ELSE 'u' END
{{- end}} END
