{{- /* Returns the keys of the rows whose expected values differ from their own. */ -}}
SELECT {{columns "b." .Table.Key}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
  AND {{.IsChanged}}
