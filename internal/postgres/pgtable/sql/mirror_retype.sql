{{- /* Gives a mirror's columns new types, through their text. It changes nothing if a value does not convert. */ -}}
ALTER TABLE {{.Mirror}}
{{- range $i, $_ := .Columns}}{{if $i}},{{end}}
    ALTER {{.SQL}} TYPE {{.BaseType}}{{with .Collation}} COLLATE {{.}}{{end}} USING {{.SQL}}::text::{{.BaseType}}
{{- end}}
