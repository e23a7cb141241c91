{{- /* Moves the records of a renamed table to its current name. */ -}}
UPDATE {{.HistoryTable}}
SET table_name = {{literal .TableName}}
WHERE table_name = {{literal .FormerTableName}}
