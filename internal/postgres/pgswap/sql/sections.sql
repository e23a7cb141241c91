{{- /* A fragment of a DO block, which runs commented groups of statements. */ -}}
{{- range .}}

    -- {{.Comment}}
{{- range .Statements}}
    EXECUTE {{quoteDollar .}};
{{- end}}
{{- end -}}
