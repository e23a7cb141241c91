{{- /* Counts the rows that a correction would write, for each match value of one master that has any. */ -}}
SELECT changed.ordinal, count(*)
{{template "expected_from.sql" .From}},
({{.Values}}) changed
WHERE {{.Condition}}
{{- with .KeyQuery}}
  AND ({{operands "b." $.Table.Key}}) IN ({{.}})
{{- end}}
  AND {{.IsChanged}}
GROUP BY changed.ordinal
