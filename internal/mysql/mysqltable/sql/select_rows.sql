{{- /*
Selects each row's key, the values that decide its correction, and what its masters supply. A row is a candidate if its
text differs from the rule's, or several rows of a master match it. row.go then compares the values by type.
*/ -}}
SELECT {{.SelectList}}
{{template "from_mirrors.sql" .From}}
{{- with .Reasons}}
  AND ({{join . "\n       OR "}})
{{- end}}
{{- with .OrderBy}}
ORDER BY {{.}}
{{- end}}
