{{- /* Adds a column of the live table, nullable and with no default. The resync that follows fills it. */ -}}
ALTER TABLE {{.Shadow}} ADD {{.Column.SQL}} {{.Column.DeclaredType}}
{{- with .Column.Collation}} COLLATE {{.}}{{end}}
{{- if .Column.GenerationExpression}}
    GENERATED ALWAYS AS ({{.Column.GenerationExpression}}) {{if .Column.IsVirtual}}VIRTUAL{{else}}STORED{{end}}
{{- end}}
