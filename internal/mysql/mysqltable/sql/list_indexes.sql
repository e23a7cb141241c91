SELECT index_name, non_unique, column_name
FROM information_schema.statistics
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index
