SELECT column_name
FROM information_schema.statistics
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
  AND seq_in_index = 1
