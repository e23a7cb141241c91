SELECT table_schema, table_name, table_schema = database()
FROM information_schema.tables
WHERE table_schema = ? AND table_name = ?
