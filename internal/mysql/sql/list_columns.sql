SELECT column_name, column_type, is_nullable, collation_name, numeric_precision, numeric_scale, ordinal_position
FROM information_schema.columns
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
ORDER BY ordinal_position
