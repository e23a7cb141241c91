SELECT column_name, extra, generation_expression
FROM information_schema.columns
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
ORDER BY ordinal_position
