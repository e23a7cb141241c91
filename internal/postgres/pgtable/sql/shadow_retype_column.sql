{{- /* Gives a column the live table's type. If the server refuses it, the caller appends a USING clause. */ -}}
ALTER TABLE {{.Shadow}} ALTER {{.Column.SQL}} TYPE {{.Column.DeclaredType}}
{{- with .Column.Collation}} COLLATE {{.}}{{end}}
