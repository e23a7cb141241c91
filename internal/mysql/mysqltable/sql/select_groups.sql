SELECT old_value, new_value, sample_key, row_count, count(*) OVER ()
FROM {{.Table}}
WHERE column_index = {{.ColumnIndex}}
ORDER BY row_count DESC, length(sample_key), sample_key
LIMIT {{.Limit}}
