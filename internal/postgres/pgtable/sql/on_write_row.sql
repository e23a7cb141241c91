{{- /* A FROM item for a trigger's row. A BEFORE trigger does not get generated columns, so they are computed. */ -}}
(SELECT *, NULL::xid AS xmin
        {{- range .Table.Columns}}{{if .GenerationExpression}},
        ({{.GenerationExpression}})::{{.DeclaredType}} AS {{.SQL}}
        {{- end}}{{end}}
 FROM (SELECT {{columns (print .Variable ".") .StoredColumns}}) stored) {{.Alias}}
