{{- /* Condition: the table's columns have the expected names and types. A lock on the table keeps it true. */ -}}
(SELECT string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' ORDER BY attnum)
 FROM pg_attribute
 WHERE attrelid = {{literal .Table.SQL}}::regclass AND attnum > 0 AND NOT attisdropped) = {{literal .Expected}}
