{{- /*
Lists a master's unmatched codes with their row counts, and for each normalization whether one master row would match.
Codes are grouped as bytes, so two spellings that a collation equates are listed apart.
*/ -}}
SELECT onesource_count{{range $i, $_ := .Codes}}, onesource_code{{$i}}{{end}}
{{- range .Variants}},
       (SELECT count(*) FROM {{.Table}} WHERE {{.Condition}}) = 1
{{- end}}
FROM (
    SELECT count(*) AS onesource_count
    {{- range $i, $_ := .Codes}}, {{.}} AS onesource_code{{$i}}{{end}}
    {{- range $i, $_ := .Sides}}, min({{.}}) AS onesource_side{{$i}}{{end}}
{{template "from_mirrors.sql" .From}}
  AND {{.CoverageCode}} = 'u'
{{- with .Codes}}
    GROUP BY {{range $i, $_ := .}}{{if $i}}, {{end}}onesource_code{{$i}}{{end}}
{{- end}}
) codes
ORDER BY onesource_count DESC{{range $i, $_ := .Codes}}, onesource_code{{$i}}{{end}}
