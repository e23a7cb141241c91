{{- /* Deletes records of one table only: those older than Before, or all of them. */ -}}
DELETE FROM {{.HistoryTable}}
WHERE table_name = {{literal .TableName}}
{{- if .Before}}
  AND changed_at < {{.Before}}
{{- end}}
