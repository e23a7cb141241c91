{{/* Lists the jobs in schema $1, other than prefix $2, by their table of pipelines. Format 1 calls that entries. */ -}}
SELECT prefix,
       coalesce(obj_description(c.oid, 'pg_class'), '') AS comment,
       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS is_readable
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL substring(c.relname::text FROM '^([a-z][a-z0-9_]*)_(?:pipelines|entries)$') prefix
WHERE n.nspname = $1 AND c.relkind = 'r' AND prefix <> $2
ORDER BY prefix
