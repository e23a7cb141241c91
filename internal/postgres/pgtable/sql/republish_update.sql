{{- /*
Writes rows again with their own values, so that logical subscribers receive them. It changes no value.
The WAL omits a TOASTed value that is assigned to itself, so each value is rebuilt from its text.
It skips the rows that another transaction has locked, and returns their keys.
*/ -}}
WITH written AS (
    UPDATE {{.Table.SQL}} b
    SET {{- range $i, $_ := .Columns}}{{if $i}},{{end}}
        {{.SQL}} = ({{valueText . (print "b." .SQL)}} || '')::{{.DeclaredType}}
    {{- end}}
    WHERE {{call .Filter "b."}}
      AND EXISTS (
          SELECT FROM {{.Table.SQL}} unlocked
          WHERE {{equal "unlocked." "b." .Table.Key}}
          FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING {{keyText "b." .Table.Key}}
)
SELECT {{keyText "" .Table.Key}}
FROM {{.Table.SQL}}
WHERE {{call .Filter ""}}
EXCEPT
TABLE written
