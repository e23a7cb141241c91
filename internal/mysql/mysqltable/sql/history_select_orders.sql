SELECT id, row_key, key_time, key_ordinal
FROM {{.History}} FORCE INDEX (row_key)
WHERE table_name = {{.TableName}} AND {{.Condition}} AND superseded_at IS NULL
