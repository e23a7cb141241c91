SELECT timestampdiff(MICROSECOND, '1970-01-01', changed_at), row_key, column_name, old_value, new_value, kind,
       recorded_key, reason, master, master_key
FROM {{.History}}
WHERE table_name = {{.TableName}} AND {{.Condition}}
ORDER BY changed_at, length(row_key), row_key, column_name
