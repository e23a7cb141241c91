{{- /*
Lists the row count and the code of each match value that one master lacks, those with the most rows first.
One more column for each normalization says whether exactly one row of the mirror would match under it.
*/ -}}
SELECT row_count, code{{range $i, $_ := .Variants}}, variant{{$i}}.is_unique{{end}}
FROM (
SELECT count(*) AS row_count, {{.Code}} COLLATE "C" AS code
       {{- range $i, $_ := .Sides}}, {{.}} AS side{{$i}}{{end}}
{{template "expected_from.sql" .From}}
WHERE NOT ({{.IsMatched}} OR {{.IsSkipped}} OR {{.HasNullCode}})
GROUP BY 2{{range .Sides}}, {{.}}{{end}}
) codes
{{- range $i, $_ := .Variants}}
LEFT JOIN (
    SELECT count(*) = 1, {{.Master}} FROM {{$.Mirror}} GROUP BY {{.Master}}
) variant{{$i}} (is_unique{{range $j, $_ := $.Sides}}, value{{$j}}{{end}})
       ON ({{.Parent}}) = ({{range $j, $_ := $.Sides}}{{if $j}}, {{end}}variant{{$i}}.value{{$j}}{{end}})
{{- end}}
ORDER BY row_count DESC, code
