SELECT index_name, column_name
FROM information_schema.statistics
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
  AND non_unique = 0
ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index
