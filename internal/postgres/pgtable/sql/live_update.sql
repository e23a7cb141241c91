{{- /*
Step 2 of 3. Writes the expected values to each row that still has the xmin that was read, so no write of the
application is lost. A column that was right keeps its stored value. The table's triggers and rules run.
*/ -}}
UPDATE {{.Table.SQL}} b
SET {{- range $i, $_ := .Values}}{{if $i}},{{end}}
    {{.Column.SQL}} = CASE WHEN u.stale{{.Ordinal}} IS NULL THEN b.{{.Column.SQL}}
        ELSE u.new{{.Ordinal}}::{{.Column.DeclaredType}} END
{{- end}}
FROM {{template "live_update_input.sql" .}}
WHERE ({{operands "b." .Table.Key}}) = ({{.InputKey}}) AND b.xmin::text = u.version
{{- if .SkipLocked}}
  AND EXISTS (
      SELECT FROM {{.Table.SQL}} unlocked
      WHERE ({{operands "unlocked." .Table.Key}}) = ({{.InputKey}})
      FOR NO KEY UPDATE SKIP LOCKED)
{{- end}}
