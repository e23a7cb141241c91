{{/* A binary column arrives in a variable, in PostgreSQL's hex format. */}}
LOAD DATA LOCAL INFILE 'Reader::{{.ReaderName}}'
REPLACE INTO TABLE {{.Table}}
CHARACTER SET utf8mb4
({{join .Fields ", "}})
{{- range $i, $binary := .BinaryColumns}}
{{- if $i}},{{end}}
{{if $i}}   {{else}}SET{{end}} {{$binary.Name}} = unhex(substr({{$binary.Variable}}, 3))
{{- end}}
