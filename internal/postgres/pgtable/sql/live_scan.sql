{{- /*
Returns the rows in a range that differ from their expected values, have a problem, or lack a master row.
See scanKeys for its columns.
*/ -}}
SELECT {{.Problem}} IS NOT NULL OR {{.IsChanged}}, {{.Coverage}}, {{columns "b." .Table.Key}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
  AND ({{.Problem}} IS NOT NULL OR {{.IsChanged}}
       OR {{.Coverage}} IS NOT NULL)
