SELECT table_schema, table_name, table_schema = database(), table_type = 'VIEW'
FROM information_schema.tables
WHERE table_schema = database() OR lower(table_schema) = lower(?)
