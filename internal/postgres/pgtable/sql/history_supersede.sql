{{- /* Detaches a table's records from its rows. They stay readable, but no rollback or undo restores them. */ -}}
UPDATE {{.HistoryTable}}
SET superseded_at = now()
WHERE superseded_at IS NULL AND table_name = {{literal .TableName}}
