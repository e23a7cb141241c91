{{- /* Lists a table's columns on either side of a foreign key. Parameters: database and table, twice. */ -}}
SELECT constraint_name, column_name
FROM information_schema.key_column_usage
WHERE table_schema = ? AND table_name = ? AND referenced_table_name IS NOT NULL
UNION ALL
SELECT constraint_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE lower(referenced_table_schema) = lower(?) AND lower(referenced_table_name) = lower(?)
