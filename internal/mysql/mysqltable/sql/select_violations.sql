{{- /* Selects the keys of the rows that would change, and then violate one constraint. */ -}}
SELECT {{.Key}}
FROM (
{{- with .UniqueColumns}}
SELECT onesource_differs, {{$.UniqueSelectList}}, count(*) OVER (PARTITION BY {{join . ", "}}) AS onesource_row_count
FROM (
{{- end}}
SELECT {{join .Columns ",\n       "}},
       {{join .Differs "\n       OR "}} AS onesource_differs
{{template "from_mirrors.sql" .From}}
{{- if .UniqueColumns}}
) onesource_rows
{{- end}}
) onesource_expected
WHERE onesource_differs AND {{.Violation}}
