SELECT coalesce(engine, table_type)
FROM information_schema.tables
WHERE table_schema = ? AND table_name = ?
  AND cast(table_name AS binary) = cast(? AS binary)
