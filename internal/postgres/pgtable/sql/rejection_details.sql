{{- /* Returns the master values and keys that would change each of the given rows, and the row's key. */ -}}
SELECT {{.Details}},
       {{columns "b." .Table.Key}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
