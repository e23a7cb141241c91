SELECT row_key, id, column_name, old_value, new_value, timestampdiff(MICROSECOND, '1970-01-01', effective)
FROM {{.History}} FORCE INDEX (row_key)
WHERE table_name = {{.TableName}} AND {{.Condition}}
ORDER BY changed_at DESC, id DESC
