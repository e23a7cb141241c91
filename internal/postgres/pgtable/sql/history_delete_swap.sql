{{- /* Deletes the records of one cutover, so that history_insert_swap.sql can run again. */ -}}
DELETE FROM {{.HistoryTable}}
WHERE changed_at = {{timestamp .CutoverTime}} AND table_name = {{literal .TableName}}
