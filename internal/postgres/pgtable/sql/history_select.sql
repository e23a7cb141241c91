{{- /* Lists a table's records in a stable order. With Key, only those of the rows that have or had that key. */ -}}
SELECT changed_at, row_key, column_name, old_value, new_value, kind, {{.RecordedKey}},
       {{if .HasReasons}}reason, master, master_key{{else}}NULL, NULL, NULL{{end}}
FROM {{.HistoryTable}}
WHERE table_name = {{literal .TableName}}
{{- if .Key}}
  AND ({{indexedKey "row_key"}} = {{indexedKey .Key}} AND row_key = {{.Key}} AND table_name = {{literal .TableName}}
       OR {{indexedKey .RecordedKey}} = {{indexedKey .Key}} AND {{.RecordedKey}} = {{.Key}})
{{- end}}
  AND changed_at >= {{timestamp .Since}}
ORDER BY changed_at, length(row_key), row_key COLLATE "C", column_name COLLATE "C"
